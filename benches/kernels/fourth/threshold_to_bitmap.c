/* Packs a grey row into one bit a pixel, with the leftmost in the top bit. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint8_t *bits, const uint8_t *grey,
                                      int width, uint8_t threshold) {
  int x = 0;
  for (; x + 8 <= width; x += 8) {
    unsigned byte = 0;
    for (int k = 0; k < 8; k++)
      byte = byte << 1 | (grey[x + k] < threshold);
    *bits++ = (uint8_t)byte;
  }
  if (x < width) {
    unsigned byte = 0;
    for (unsigned mask = 0x80; x < width; x++, mask >>= 1)
      if (grey[x] < threshold)
        byte |= mask;
    *bits = (uint8_t)byte;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *grey = RANDOM(uint8_t, n);
  uint8_t *bits = RANDOM(uint8_t, (n + 7) / 8);
  uint8_t threshold = (uint8_t)opaque(96);
  while (bench_repeat())
    kernel(bits, grey, n, threshold);
  CHECKSUM(bits, (n + 7) / 8);
  return bench_finish();
}
