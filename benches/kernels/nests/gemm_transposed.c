/* A float matrix product whose right-hand matrix is stored transposed. */
#include "bench.h"
#include "nests.h"

__attribute__((noinline)) void kernel(float *restrict c,
                                      const float *restrict a,
                                      const float *restrict b, int rows,
                                      int depth, int cols) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < cols; j++) {
      float sum = 0;
      for (int k = 0; k < depth; k++)
        sum += a[i * depth + k] * b[j * depth + k];
      c[i * cols + j] = sum;
    }
}

int main(int argc, char **argv) {
  int side = square_side(bench_start(argc, argv));
  int rows = product_rows(side);
  float *a = random_floats(rows * side);
  float *b = random_floats(side * side);
  float *c = random_floats(rows * side);
  while (bench_repeat())
    kernel(c, a, b, rows, side, side);
  CHECKSUM(c, rows * side);
  return bench_finish();
}
