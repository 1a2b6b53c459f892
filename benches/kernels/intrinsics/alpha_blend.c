/* Blends straight-alpha RGBA pixels over an opaque RGBA background in place. */
#include "../bench.h"
#include "neon.h"

static inline void scalar(uint8_t *dst, const uint8_t *src, int n) {
  for (int i = 0; i < n; i++, dst += 4, src += 4) {
    unsigned alpha = src[3], rest = 255 - alpha;
    dst[0] = (uint8_t)((src[0] * alpha + dst[0] * rest + 127) / 255);
    dst[1] = (uint8_t)((src[1] * alpha + dst[1] * rest + 127) / 255);
    dst[2] = (uint8_t)((src[2] * alpha + dst[2] * rest + 127) / 255);
    dst[3] = 255;
  }
}

static inline uint8x8_t blend(uint8x8_t s, uint8x8_t d, uint8x8_t alpha) {
  uint16x8_t t = vmlal_u8(vmull_u8(s, alpha), d, vmvn_u8(alpha));
  return vraddhn_u16(t, vrshrq_n_u16(t, 8));
}

__attribute__((noinline)) void kernel(uint8_t *dst, const uint8_t *src, int n) {
  if (disjoint(dst, 4 * n, src, 4 * n))
    for (; n >= 8; n -= 8, src += 32, dst += 32) {
      uint8x8x4_t s = vld4_u8(src), d = vld4_u8(dst);
      UNROLL for (int c = 0; c < 3; c++) d.val[c] =
          blend(s.val[c], d.val[c], s.val[3]);
      d.val[3] = vdup_n_u8(255);
      vst4_u8(dst, d);
    }
  scalar(dst, src, n);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *src = RANDOM(uint8_t, 4 * n);
  uint8_t *dst = RANDOM(uint8_t, 4 * n);
  while (bench_repeat())
    kernel(dst, src, n);
  CHECKSUM(dst, 4 * n);
  return bench_finish();
}
