/* Sums each column of a row-major matrix, walking down the columns. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint32_t *restrict sums,
                                      const uint32_t *restrict matrix, int rows,
                                      int cols) {
  for (int c = 0; c < cols; c++) {
    uint32_t sum = 0;
    for (int r = 0; r < rows; r++)
      sum += matrix[r * cols + c];
    sums[c] = sum;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int cols = opaque(n >= 128 ? 64 : n), rows = cols ? n / cols : 0;
  uint32_t *matrix = RANDOM(uint32_t, rows *cols);
  uint32_t *sums = RANDOM(uint32_t, cols);
  while (bench_repeat())
    kernel(sums, matrix, rows, cols);
  CHECKSUM(sums, cols);
  return bench_finish();
}
