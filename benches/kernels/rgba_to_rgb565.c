/* Packs RGBA8888 pixels into RGB565. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint16_t *dst, const uint8_t *src,
                                      size_t n) {
  while (n--) {
    *dst++ = (uint16_t)((src[0] >> 3) << 11 | (src[1] >> 2) << 5 | src[2] >> 3);
    src += 4;
  }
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
