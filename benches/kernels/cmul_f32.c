/* Multiplies two arrays of interleaved single-precision complex numbers. */
#include "bench.h"

__attribute__((noinline)) void kernel(float *restrict out,
                                      const float *restrict a,
                                      const float *restrict b, int n) {
  for (int i = 0; i < n; i++) {
    float ar = a[2 * i], ai = a[2 * i + 1], br = b[2 * i], bi = b[2 * i + 1];
    out[2 * i] = ar * br - ai * bi;
    out[2 * i + 1] = ar * bi + ai * br;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *a = random_floats(2 * n);
  float *b = random_floats(2 * n);
  float *out = random_floats(2 * n);
  while (bench_repeat())
    kernel(out, a, b, n);
  CHECKSUM(out, 2 * n);
  return bench_finish();
}
