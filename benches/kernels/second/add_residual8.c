/* Adds 8x8 residual blocks to a picture, with clipping. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint8_t *dst, const int16_t *residual,
                                      ptrdiff_t stride) {
  for (int y = 0; y < 8; y++) {
    for (int x = 0; x < 8; x++) {
      int v = dst[x] + ((residual[x] + 32) >> 6);
      dst[x] = (uint8_t)(v < 0 ? 0 : v > 255 ? 255 : v);
    }
    dst += stride;
    residual += 8;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int blocks = (n + 63) / 64, stride = opaque(8 * blocks);
  uint8_t *picture = RANDOM(uint8_t, 64 * blocks);
  int16_t *residual = RANDOM(int16_t, 64 * blocks);
  while (bench_repeat())
    for (int i = 0; i < blocks; i++)
      kernel(picture + 8 * i, residual + 64 * i, stride);
  CHECKSUM(picture, 64 * blocks);
  return bench_finish();
}
