/* Updates an Adler-32 checksum over a block too short to overflow. */
#include "bench.h"

__attribute__((noinline)) uint32_t kernel(uint32_t adler, const uint8_t *data,
                                          size_t n) {
  uint32_t a = adler & 0xffff, b = adler >> 16;
  while (n--) {
    a += *data++;
    b += a;
  }
  return b % 65521 << 16 | a % 65521;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *data = RANDOM(uint8_t, n);
  uint32_t adler = 1;
  while (bench_repeat())
    adler = kernel(adler, data, (size_t)n);
  CHECKSUM(&adler, 1);
  return bench_finish();
}
