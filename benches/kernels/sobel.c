/* Computes the saturated Sobel magnitude |gx| + |gy| of a padded 8-bit image.
 */
#include "bench.h"

__attribute__((noinline)) void kernel(uint8_t *dst, const uint8_t *src,
                                      int width, int height, int stride) {
  for (int y = 0; y < height; y++) {
    const uint8_t *top = src + y * stride, *mid = top + stride,
                  *low = mid + stride;
    for (int x = 0; x < width; x++) {
      int gx =
          top[x + 2] - top[x] + 2 * (mid[x + 2] - mid[x]) + low[x + 2] - low[x];
      int gy = low[x] + 2 * low[x + 1] + low[x + 2] - top[x] - 2 * top[x + 1] -
               top[x + 2];
      int magnitude = abs(gx) + abs(gy);
      dst[y * width + x] = (uint8_t)(magnitude > 255 ? 255 : magnitude);
    }
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int height = bench_rows(n), width = n / height, stride = width + opaque(2);
  uint8_t *src = RANDOM(uint8_t, stride *(height + 2));
  uint8_t *dst = RANDOM(uint8_t, width *height);
  for (int i = 0; i < stride * (height + 2); i++)
    src[i] = (uint8_t)(i & 64 ? src[i] : src[i] / 4);
  while (bench_repeat())
    kernel(dst, src, width, height, stride);
  CHECKSUM(dst, width * height);
  return bench_finish();
}
