/* Runs a Q15 FIR filter with a run-time tap count, rounding and saturation. */
#include "bench.h"

__attribute__((noinline)) void kernel(int16_t *restrict out,
                                      const int16_t *restrict in,
                                      const int16_t *restrict coeff, int taps,
                                      int n) {
  for (int i = 0; i < n; i++) {
    int32_t acc = 1 << 14;
    for (int k = 0; k < taps; k++)
      acc += in[i + k] * coeff[k];
    acc >>= 15;
    out[i] = (int16_t)(acc > 32767 ? 32767 : acc < -32768 ? -32768 : acc);
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int taps = opaque(16);
  int16_t *in = RANDOM(int16_t, n + taps - 1);
  int16_t *coeff = RANDOM(int16_t, taps);
  int16_t *out = RANDOM(int16_t, n);
  for (int k = 0; k < taps; k++)
    coeff[k] = (int16_t)(k & 1 ? random_between(3500, 4000)
                               : random_between(-4000, -3500));
  for (int i = 0; i < n; i++)
    if (i % 256 < 24) /* Bursts in the pass band, to reach saturation. */
      in[i] = (int16_t)(i & 1 ? 30000 : -30000);
  while (bench_repeat())
    kernel(out, in, coeff, taps, n);
  CHECKSUM(out, n);
  return bench_finish();
}
