/* A product of bytes that adds up rows. */
#include "bench.h"
#include "nests.h"

__attribute__((noinline)) void kernel(uint32_t *c, const uint8_t *a,
                                      const uint8_t *b, int rows, int depth,
                                      int cols) {
  for (int i = 0; i < rows; i++) {
    for (int j = 0; j < cols; j++)
      c[i * cols + j] = 0;
    for (int k = 0; k < depth; k++)
      for (int j = 0; j < cols; j++)
        c[i * cols + j] += a[i * depth + k] * b[k * cols + j];
  }
}

int main(int argc, char **argv) {
  int side = square_side(bench_start(argc, argv));
  int rows = product_rows(side);
  uint8_t *a = RANDOM(uint8_t, (rows * side));
  uint8_t *b = RANDOM(uint8_t, (side * side));
  uint32_t *c = RANDOM(uint32_t, (rows * side));
  while (bench_repeat())
    kernel(c, a, b, rows, side, side);
  CHECKSUM(c, rows * side);
  return bench_finish();
}
