/* Convolves a signal with seven taps, skipping those that fall outside it. */
#include "bench.h"

enum { TAPS = 7 };

__attribute__((noinline)) void kernel(float *out, const float *in, int length,
                                      const float *weights, float bias) {
  for (int i = 0; i < length; i++) {
    float sum = bias;
    for (int k = 0; k < TAPS; k++) {
      int at = i + k - TAPS / 2;
      if (at >= 0 && at < length)
        sum += weights[k] * in[at];
    }
    out[i] = sum;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *in = random_floats(n);
  float *out = random_floats(n);
  float *weights = random_floats(TAPS);
  float bias = random_float();
  while (bench_repeat())
    kernel(out, in, n, weights, bias);
  CHECKSUM(out, n);
  return bench_finish();
}
