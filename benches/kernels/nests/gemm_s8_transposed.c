/* A layer of a quantised network: each output has a row of weights. */
#include "bench.h"
#include "nests.h"

__attribute__((noinline)) void kernel(int32_t *c, const int8_t *a,
                                      const int8_t *b, int rows, int depth,
                                      int cols) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < cols; j++) {
      int32_t sum = 0;
      for (int k = 0; k < depth; k++)
        sum += a[i * depth + k] * b[j * depth + k];
      c[i * cols + j] = sum;
    }
}

int main(int argc, char **argv) {
  int side = square_side(bench_start(argc, argv));
  int rows = product_rows(side);
  int8_t *a = RANDOM(int8_t, (rows * side));
  int8_t *b = RANDOM(int8_t, (side * side));
  int32_t *c = RANDOM(int32_t, (rows * side));
  while (bench_repeat())
    kernel(c, a, b, rows, side, side);
  CHECKSUM(c, rows * side);
  return bench_finish();
}
