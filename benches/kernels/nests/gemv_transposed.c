/* A vector times a float matrix, column by column. */
#include "bench.h"
#include "nests.h"

__attribute__((noinline)) void kernel(float *y, const float *a, const float *x,
                                      int rows, int cols) {
  for (int j = 0; j < cols; j++) {
    float sum = 0;
    for (int i = 0; i < rows; i++)
      sum += a[i * cols + j] * x[i];
    y[j] = sum;
  }
}

int main(int argc, char **argv) {
  int side = square_side(bench_start(argc, argv));
  float *a = random_floats(side * side);
  float *x = random_floats(side);
  float *y = random_floats(side);
  while (bench_repeat())
    kernel(y, a, x, side, side);
  CHECKSUM(y, side);
  return bench_finish();
}
