/* Halves a plane both ways, reading two rows from an array of row pointers. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint8_t **out_rows, uint8_t **in_rows,
                                      int out_width, int out_height) {
  for (int y = 0; y < out_height; y++) {
    const uint8_t *upper = in_rows[2 * y], *lower = in_rows[2 * y + 1];
    uint8_t *out = out_rows[y];
    for (int x = 0; x < out_width; x++) {
      *out++ = (uint8_t)((upper[0] + upper[1] + lower[0] + lower[1] + 2) >> 2);
      upper += 2;
      lower += 2;
    }
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int height = bench_rows(n), width = n / height;
  uint8_t *in = RANDOM(uint8_t, 4 * width * height);
  uint8_t *out = RANDOM(uint8_t, height *width);
  uint8_t *in_rows[16], *out_rows[8];
  for (int y = 0; y < 2 * height; y++)
    in_rows[y] = in + y * 2 * width;
  for (int y = 0; y < height; y++)
    out_rows[y] = out + y * width;
  while (bench_repeat())
    kernel(out_rows, in_rows, width, height);
  CHECKSUM(out, width * height);
  return bench_finish();
}
