/* Sums each column of a row-major matrix, walking down the columns. */
#include "../bench.h"
#include "neon.h"

static inline void scalar(uint32_t *restrict sums,
                          const uint32_t *restrict matrix, int rows, int cols) {
  for (int c = 0; c < cols; c++) {
    uint32_t sum = 0;
    for (int r = 0; r < rows; r++)
      sum += matrix[r * cols + c];
    sums[c] = sum;
  }
}

__attribute__((noinline)) void kernel(uint32_t *restrict sums,
                                      const uint32_t *restrict matrix, int rows,
                                      int cols) {
  if (cols % 16) {
    scalar(sums, matrix, rows, cols);
    return;
  }
  for (int c = 0; c < cols; c += 16) {
    uint32x4_t acc[4];
    UNROLL for (int j = 0; j < 4; j++) acc[j] = vdupq_n_u32(0);
    for (int r = 0; r < rows; r++)
      UNROLL for (int j = 0; j < 4; j++) acc[j] =
          vaddq_u32(acc[j], vld1q_u32(matrix + r * cols + c + 4 * j));
    UNROLL for (int j = 0; j < 4; j++) vst1q_u32(sums + c + 4 * j, acc[j]);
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
