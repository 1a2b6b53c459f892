/* Zeroes the pixels below a threshold, storing only to those. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint8_t *pixels, int n,
                                      uint8_t threshold) {
  for (int i = 0; i < n; i++)
    if (pixels[i] < threshold)
      pixels[i] = 0;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *pixels = RANDOM(uint8_t, n);
  while (bench_repeat())
    kernel(pixels, n, (uint8_t)opaque(100));
  CHECKSUM(pixels, n);
  return bench_finish();
}
