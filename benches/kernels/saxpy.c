/* Computes y += a * x in single precision. */
#include "bench.h"

__attribute__((noinline)) void kernel(float *y, const float *x, float a,
                                      int n) {
  for (int i = 0; i < n; i++)
    y[i] += a * x[i];
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *x = random_floats(n);
  float *y = random_floats(n);
  float a = random_float();
  while (bench_repeat())
    kernel(y, x, a, n);
  CHECKSUM(y, n);
  return bench_finish();
}
