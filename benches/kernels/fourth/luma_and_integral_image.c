/* Converts RGBA to luma and builds its summed-area table in the same pass. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint8_t *luma, uint32_t *integral,
                                      const uint8_t *rgba, int width,
                                      int height) {
  for (int y = 0; y < height; y++) {
    const uint32_t *above = integral + y * width;
    uint32_t *sums = integral + (y + 1) * width;
    uint32_t running = 0;
    for (int x = 0; x < width; x++, rgba += 4) {
      uint8_t grey = (77 * rgba[0] + 150 * rgba[1] + 29 * rgba[2] + 128) >> 8;
      *luma++ = grey;
      running += grey;
      sums[x] = above[x] + running;
    }
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int height = bench_rows(n), width = n / height, pixels = width * height;
  uint8_t *rgba = RANDOM(uint8_t, 4 * pixels);
  uint8_t *luma = RANDOM(uint8_t, pixels);
  uint32_t *integral = RANDOM(uint32_t, pixels + width);
  for (int x = 0; x < width; x++)
    integral[x] = 0;
  while (bench_repeat())
    kernel(luma, integral, rgba, width, height);
  CHECKSUM(luma, pixels);
  CHECKSUM(integral, pixels + width);
  return bench_finish();
}
