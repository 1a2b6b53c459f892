/* Fades from one 16-bit stream to another, with a ramp. */
#include "bench.h"

__attribute__((noinline)) void kernel(int16_t *out, const int16_t *from,
                                      const int16_t *to, int n, int step) {
  int position = 0;
  for (int i = 0; i < n; i++, position += step) {
    int weight = position >> 16;
    out[i] = (int16_t)((from[i] * (16384 - weight) + to[i] * weight) >> 14);
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int16_t *from = RANDOM(int16_t, n);
  int16_t *to = RANDOM(int16_t, n);
  int16_t *out = RANDOM(int16_t, n);
  int step = (1 << 30) / (n + 1);
  while (bench_repeat())
    kernel(out, from, to, n, step);
  CHECKSUM(out, n);
  return bench_finish();
}
