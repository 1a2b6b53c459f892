/* Mirrors a line of RGB pixels. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint8_t *dst, const uint8_t *src,
                                      int width) {
  src += 3 * width;
  while (width-- > 0) {
    src -= 3;
    *dst++ = src[0];
    *dst++ = src[1];
    *dst++ = src[2];
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *src = RANDOM(uint8_t, 3 * n);
  uint8_t *dst = RANDOM(uint8_t, 3 * n);
  while (bench_repeat())
    kernel(dst, src, n);
  CHECKSUM(dst, 3 * n);
  return bench_finish();
}
