/* Applies a plane rotation to two vectors, each with its own increment. */
#include "bench.h"

__attribute__((noinline)) void kernel(int n, float *x, int x_step, float *y,
                                      int y_step, float c, float s) {
  int ix = x_step < 0 ? (1 - n) * x_step : 0;
  int iy = y_step < 0 ? (1 - n) * y_step : 0;
  for (int i = 0; i < n; i++) {
    float rotated = c * x[ix] + s * y[iy];
    y[iy] = c * y[iy] - s * x[ix];
    x[ix] = rotated;
    ix += x_step;
    iy += y_step;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int dense = n - n / 4, sparse = n / 4;
  int one = opaque(1), three = opaque(3);
  float *x = random_floats(dense);
  float *y = random_floats(dense);
  float *matrix = random_floats(3 * sparse);
  float c = (float)opaque(4) / 5.0f, s = (float)opaque(3) / 5.0f;
  while (bench_repeat()) {
    kernel(dense, x, one, y, one, c, s);
    kernel(sparse, matrix, three, y, one, c, -s);
  }
  CHECKSUM(x, dense);
  CHECKSUM(y, dense);
  CHECKSUM(matrix, 3 * sparse);
  return bench_finish();
}
