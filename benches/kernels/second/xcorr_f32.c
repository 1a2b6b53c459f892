/* Correlates two float signals at many lags, as pitch search does. */
#include "bench.h"

__attribute__((noinline)) void kernel(const float *x, const float *y,
                                      float *correlation, int length,
                                      int lags) {
  for (int lag = 0; lag < lags; lag++) {
    float sum = 0;
    for (int j = 0; j < length; j++)
      sum += x[j] * y[lag + j];
    correlation[lag] = sum;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int length = opaque(24);
  float *x = random_floats(length);
  float *y = random_floats(n + length);
  float *out = random_floats(n);
  while (bench_repeat())
    kernel(x, y, out, length, n);
  CHECKSUM(out, n);
  return bench_finish();
}
