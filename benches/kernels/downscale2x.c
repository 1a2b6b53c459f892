/* Halves an 8-bit image in both directions by rounded 2x2 averaging. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint8_t *restrict dst,
                                      const uint8_t *restrict src, int width,
                                      int height, int stride) {
  for (int y = 0; y < height; y++) {
    const uint8_t *a = src + 2 * y * stride, *b = a + stride;
    for (int x = 0; x < width; x++)
      *dst++ =
          (uint8_t)((a[2 * x] + a[2 * x + 1] + b[2 * x] + b[2 * x + 1] + 2) >>
                    2);
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int height = bench_rows(n), width = n / height, stride = opaque(2 * width);
  uint8_t *src = RANDOM(uint8_t, 2 * height * stride);
  uint8_t *dst = RANDOM(uint8_t, width *height);
  while (bench_repeat())
    kernel(dst, src, width, height, stride);
  CHECKSUM(dst, width * height);
  return bench_finish();
}
