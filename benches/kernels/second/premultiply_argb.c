/* Premultiplies packed ARGB words by their alpha. */
#include "bench.h"

static inline uint32_t scale(uint32_t channel, uint32_t alpha) {
  uint32_t t = channel * alpha + 128;
  return (t + (t >> 8)) >> 8;
}

__attribute__((noinline)) void kernel(uint32_t *dst, const uint32_t *src,
                                      size_t n) {
  while (n--) {
    uint32_t p = *src++, a = p >> 24;
    *dst++ = a << 24 | scale(p >> 16 & 255, a) << 16 |
             scale(p >> 8 & 255, a) << 8 | scale(p & 255, a);
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint32_t *src = RANDOM(uint32_t, n);
  uint32_t *dst = RANDOM(uint32_t, n);
  while (bench_repeat())
    kernel(dst, src, (size_t)n);
  CHECKSUM(dst, n);
  return bench_finish();
}
