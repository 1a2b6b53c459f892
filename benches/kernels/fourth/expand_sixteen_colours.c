/* Expands pixels of four bits to RGB565 through a palette. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint16_t *out, const uint8_t *packed,
                                      int width, const uint16_t *palette) {
  for (; width >= 2; width -= 2) {
    uint8_t pair = *packed++;
    *out++ = palette[pair >> 4];
    *out++ = palette[pair & 15];
  }
  if (width)
    *out = palette[*packed >> 4];
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *packed = RANDOM(uint8_t, (n + 1) / 2);
  uint16_t *palette = RANDOM(uint16_t, 16);
  uint16_t *out = RANDOM(uint16_t, n);
  while (bench_repeat())
    kernel(out, packed, n, palette);
  CHECKSUM(out, n);
  return bench_finish();
}
