/* Unpacks little-endian 24-bit samples. */
#include "bench.h"

__attribute__((noinline)) void kernel(int32_t *out, const uint8_t *in,
                                      size_t n) {
  for (size_t i = 0; i < n; i++, in += 3)
    out[i] = (int32_t)((uint32_t)in[0] << 8 | (uint32_t)in[1] << 16 |
                       (uint32_t)in[2] << 24) >>
             8;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *in = RANDOM(uint8_t, 3 * n);
  int32_t *out = RANDOM(int32_t, n);
  while (bench_repeat())
    kernel(out, in, (size_t)n);
  CHECKSUM(out, n);
  return bench_finish();
}
