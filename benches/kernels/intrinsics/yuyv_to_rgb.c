/* Converts full-range YUYV 4:2:2 to RGB888 with 6-bit coefficients. */
#include "../bench.h"
#include "neon.h"

static inline uint8_t clamp_u8(int v) {
  return (uint8_t)(v < 0 ? 0 : v > 255 ? 255 : v);
}

static inline void scalar(uint8_t *restrict rgb, const uint8_t *restrict yuyv,
                          int pairs) {
  for (int i = 0; i < pairs; i++, yuyv += 4, rgb += 6) {
    int y0 = yuyv[0], u = yuyv[1] - 128, y1 = yuyv[2], v = yuyv[3] - 128;
    int red = (90 * v + 32) >> 6;
    int green = (22 * u + 46 * v + 32) >> 6;
    int blue = (113 * u + 32) >> 6;
    rgb[0] = clamp_u8(y0 + red);
    rgb[1] = clamp_u8(y0 - green);
    rgb[2] = clamp_u8(y0 + blue);
    rgb[3] = clamp_u8(y1 + red);
    rgb[4] = clamp_u8(y1 - green);
    rgb[5] = clamp_u8(y1 + blue);
  }
}

static inline uint8x16_t channel(int16x8_t chroma, uint8x8_t y0, uint8x8_t y1) {
  uint16x8_t c = vreinterpretq_u16_s16(chroma);
  uint8x8x2_t z = vzip_u8(vqmovun_s16(vreinterpretq_s16_u16(vaddw_u8(c, y0))),
                          vqmovun_s16(vreinterpretq_s16_u16(vaddw_u8(c, y1))));
  return vcombine_u8(z.val[0], z.val[1]);
}

__attribute__((noinline)) void kernel(uint8_t *restrict rgb,
                                      const uint8_t *restrict yuyv, int pairs) {
  for (; pairs >= 8; pairs -= 8, yuyv += 32, rgb += 48) {
    uint8x8x4_t p = vld4_u8(yuyv);
    int8x8_t u = vreinterpret_s8_u8(veor_u8(p.val[1], vdup_n_u8(128)));
    int8x8_t v = vreinterpret_s8_u8(veor_u8(p.val[3], vdup_n_u8(128)));
    int16x8_t green = vmlal_s8(vmull_s8(u, vdup_n_s8(22)), v, vdup_n_s8(46));
    uint8x16x3_t out;
    out.val[0] = channel(vrshrq_n_s16(vmull_s8(v, vdup_n_s8(90)), 6), p.val[0],
                         p.val[2]);
    out.val[1] = channel(vnegq_s16(vrshrq_n_s16(green, 6)), p.val[0], p.val[2]);
    out.val[2] = channel(vrshrq_n_s16(vmull_s8(u, vdup_n_s8(113)), 6), p.val[0],
                         p.val[2]);
    vst3q_u8(rgb, out);
  }
  scalar(rgb, yuyv, pairs);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int pairs = n / 2;
  uint8_t *yuyv = RANDOM(uint8_t, 4 * pairs);
  uint8_t *rgb = RANDOM(uint8_t, 6 * pairs);
  while (bench_repeat())
    kernel(rgb, yuyv, pairs);
  CHECKSUM(rgb, 6 * pairs);
  return bench_finish();
}
