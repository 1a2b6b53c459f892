/* Packs RGBA8888 pixels into RGB565. */
#include "../bench.h"
#include "neon.h"

static inline void scalar(uint16_t *dst, const uint8_t *src, size_t n) {
  while (n--) {
    *dst++ = (uint16_t)((src[0] >> 3) << 11 | (src[1] >> 2) << 5 | src[2] >> 3);
    src += 4;
  }
}

__attribute__((noinline)) void kernel(uint16_t *dst, const uint8_t *src,
                                      size_t n) {
  if (disjoint(dst, 2 * n, src, 4 * n))
    for (; n >= 16; n -= 16, src += 64, dst += 16) {
      uint8x16x4_t p = vld4q_u8(src);
      uint8x16x2_t out;
      out.val[0] = vsriq_n_u8(vshlq_n_u8(p.val[1], 3), p.val[2], 3);
      out.val[1] = vsriq_n_u8(p.val[0], p.val[1], 5);
      vst2q_u8((uint8_t *)dst, out);
    }
  scalar(dst, src, n);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *src = RANDOM(uint8_t, 4 * n);
  uint16_t *dst = RANDOM(uint16_t, n);
  while (bench_repeat())
    kernel(dst, src, (size_t)n);
  CHECKSUM(dst, n);
  return bench_finish();
}
