/* Converts packed RGB888 to 8-bit luma with BT.601 weights. */
#include "../bench.h"
#include "neon.h"

static inline void scalar(uint8_t *restrict gray, const uint8_t *restrict rgb,
                          int n) {
  for (int i = 0; i < n; i++) {
    int r = rgb[3 * i], g = rgb[3 * i + 1], b = rgb[3 * i + 2];
    gray[i] = (uint8_t)((77 * r + 150 * g + 29 * b + 128) >> 8);
  }
}

static inline uint8x8_t luma(uint8x8x3_t p) {
  uint16x8_t sum = vmull_u8(p.val[0], vdup_n_u8(77));
  sum = vmlal_u8(sum, p.val[1], vdup_n_u8(150));
  return vrshrn_n_u16(vmlal_u8(sum, p.val[2], vdup_n_u8(29)), 8);
}

__attribute__((noinline)) void kernel(uint8_t *restrict gray,
                                      const uint8_t *restrict rgb, int n) {
  for (; n >= 32; n -= 32, rgb += 96, gray += 32) {
    vst1q_u8(gray, vcombine_u8(luma(vld3_u8(rgb)), luma(vld3_u8(rgb + 24))));
    vst1q_u8(gray + 16,
             vcombine_u8(luma(vld3_u8(rgb + 48)), luma(vld3_u8(rgb + 72))));
  }
  scalar(gray, rgb, n);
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
