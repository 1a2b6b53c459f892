/* Halves an 8-bit image in both directions by rounded 2x2 averaging. */
#include "../bench.h"
#include "neon.h"

static inline void scalar(uint8_t *restrict dst, const uint8_t *restrict src,
                          int width, int height, int stride) {
  for (int y = 0; y < height; y++) {
    const uint8_t *a = src + 2 * y * stride, *b = a + stride;
    for (int x = 0; x < width; x++)
      *dst++ =
          (uint8_t)((a[2 * x] + a[2 * x + 1] + b[2 * x] + b[2 * x + 1] + 2) >>
                    2);
  }
}

static inline uint8x8_t average(const uint8_t *a, const uint8_t *b) {
  return vrshrn_n_u16(vpadalq_u8(vpaddlq_u8(vld1q_u8(a)), vld1q_u8(b)), 2);
}

__attribute__((noinline)) void kernel(uint8_t *restrict dst,
                                      const uint8_t *restrict src, int width,
                                      int height, int stride) {
  for (int y = 0; y < height; y++) {
    const uint8_t *a = src + 2 * y * stride, *b = a + stride;
    int left = width;
    for (; left >= 32; left -= 32, a += 64, b += 64, dst += 32) {
      vst1q_u8(dst, vcombine_u8(average(a, b), average(a + 16, b + 16)));
      vst1q_u8(dst + 16,
               vcombine_u8(average(a + 32, b + 32), average(a + 48, b + 48)));
    }
    scalar(dst, a, left, 1, stride);
    dst += left;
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
