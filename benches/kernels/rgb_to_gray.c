/* Converts packed RGB888 to 8-bit luma with BT.601 weights. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint8_t *restrict gray,
                                      const uint8_t *restrict rgb, int n) {
  for (int i = 0; i < n; i++) {
    int r = rgb[3 * i], g = rgb[3 * i + 1], b = rgb[3 * i + 2];
    gray[i] = (uint8_t)((77 * r + 150 * g + 29 * b + 128) >> 8);
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *rgb = RANDOM(uint8_t, 3 * n);
  uint8_t *gray = RANDOM(uint8_t, n);
  while (bench_repeat())
    kernel(gray, rgb, n);
  CHECKSUM(gray, n);
  return bench_finish();
}
