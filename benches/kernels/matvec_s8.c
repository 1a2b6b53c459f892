/* Multiplies an int8 matrix by an int8 vector and adds a 32-bit bias. */
#include "bench.h"

__attribute__((noinline)) void kernel(int32_t *restrict out,
                                      const int8_t *weights, const int8_t *x,
                                      const int32_t *bias, int rows, int cols) {
  for (int r = 0; r < rows; r++) {
    int32_t acc = bias[r];
    for (int c = 0; c < cols; c++)
      acc += weights[r * cols + c] * x[c];
    out[r] = acc;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int cols = opaque(n >= 512 ? 256 : n), rows = cols ? n / cols : 0;
  int8_t *weights = RANDOM(int8_t, rows *cols);
  int8_t *x = RANDOM(int8_t, cols);
  int32_t *bias = RANDOM(int32_t, rows);
  int32_t *out = RANDOM(int32_t, rows);
  for (int r = 0; r < rows; r++)
    bias[r] = random_between(-100000, 100000);
  while (bench_repeat())
    kernel(out, weights, x, bias, rows, cols);
  CHECKSUM(out, rows);
  return bench_finish();
}
