/* C = alpha A B + beta C, as in BLAS. */
#include "bench.h"
#include "nests.h"

__attribute__((noinline)) void kernel(float *c, const float *a, const float *b,
                                      float alpha, float beta, int rows,
                                      int depth, int cols) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < cols; j++) {
      float sum = 0;
      for (int k = 0; k < depth; k++)
        sum += a[i * depth + k] * b[k * cols + j];
      c[i * cols + j] = alpha * sum + beta * c[i * cols + j];
    }
}

int main(int argc, char **argv) {
  int side = square_side(bench_start(argc, argv));
  int rows = product_rows(side);
  float *a = random_floats(rows * side);
  float *b = random_floats(side * side);
  float *c = random_floats(rows * side);
  while (bench_repeat())
    kernel(c, a, b, 0.75f, 0.5f, rows, side, side);
  CHECKSUM(c, rows * side);
  return bench_finish();
}
