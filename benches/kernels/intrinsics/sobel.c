/* Computes the saturated Sobel magnitude |gx| + |gy| of a padded 8-bit image.
 */
#include "../bench.h"
#include "neon.h"

static inline void scalar(uint8_t *dst, const uint8_t *src, int width,
                          int height, int stride) {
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

static inline int16x8_t diff(uint8x8_t a, uint8x8_t b) {
  return vreinterpretq_s16_u16(vsubl_u8(a, b));
}

/* |gx| + |gy| = max(|gx + gy|, |gx - gy|), and each of those is twice a sum of
 * three differences. */
static inline uint8x8_t magnitude(const uint8x8_t p[8]) {
  int16x8_t across = diff(p[4], p[3]), down = diff(p[6], p[1]);
  int16x8_t plus = vaddq_s16(vaddq_s16(across, down), diff(p[7], p[0]));
  int16x8_t minus = vaddq_s16(vsubq_s16(across, down), diff(p[2], p[5]));
  return vqmovun_s16(
      vshlq_n_s16(vmaxq_s16(vabsq_s16(plus), vabsq_s16(minus)), 1));
}

__attribute__((noinline)) void kernel(uint8_t *dst, const uint8_t *src,
                                      int width, int height, int stride) {
  int fast = stride >= 0 && disjoint(dst, width * height, src,
                                     stride * (height + 1) + width + 2);
  for (int y = 0; y < height; y++, src += stride, dst += width) {
    const uint8_t *mid = src + stride, *low = mid + stride;
    const uint8_t *at[8] = {src,     src + 1, src + 2, mid,
                            mid + 2, low,     low + 1, low + 2};
    int x = 0;
    for (; fast && x + 16 <= width; x += 16) {
      uint8x8_t first[8], second[8];
      UNROLL for (int k = 0; k < 8; k++) {
        uint8x16_t v = vld1q_u8(at[k] + x);
        first[k] = vget_low_u8(v);
        second[k] = vget_high_u8(v);
      }
      vst1q_u8(dst + x, vcombine_u8(magnitude(first), magnitude(second)));
    }
    scalar(dst + x, src + x, width - x, 1, stride);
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
