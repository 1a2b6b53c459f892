/* Interpolates half pixels with a six-tap filter, as video codecs do. */
#include "bench.h"

static inline uint8_t clip_pixel(int x) {
  return (uint8_t)(x & ~255 ? -x >> 31 : x);
}

__attribute__((noinline)) void kernel(uint8_t *dst, const uint8_t *src,
                                      int stride, int width, int height) {
  for (int y = 0; y < height; y++, dst += width, src += stride)
    for (int x = 0; x < width; x++)
      dst[x] = clip_pixel((src[x] + src[x + 5] - 5 * (src[x + 1] + src[x + 4]) +
                           20 * (src[x + 2] + src[x + 3]) + 16) >>
                          5);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int height = bench_rows(n), width = n / height, stride = width + opaque(5);
  uint8_t *src = RANDOM(uint8_t, stride *height);
  uint8_t *dst = RANDOM(uint8_t, width *height);
  while (bench_repeat())
    kernel(dst, src, stride, width, height);
  CHECKSUM(dst, width * height);
  return bench_finish();
}
