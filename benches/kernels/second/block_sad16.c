/* Sums the absolute differences of 16x16 blocks, as motion search does. */
#include "bench.h"

__attribute__((noinline)) int kernel(const uint8_t *a, int a_stride,
                                     const uint8_t *b, int b_stride) {
  int sum = 0;
  for (int y = 0; y < 16; y++, a += a_stride, b += b_stride)
    for (int x = 0; x < 16; x++)
      sum += abs(a[x] - b[x]);
  return sum;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int blocks = (n + 255) / 256, stride = opaque(16 * blocks), total = 0;
  uint8_t *a = RANDOM(uint8_t, 256 * blocks);
  uint8_t *b = RANDOM(uint8_t, 256 * blocks);
  while (bench_repeat())
    for (int i = 0; i < blocks; i++)
      total ^= kernel(a + 16 * i, stride, b + 16 * i, stride) + i;
  CHECKSUM(&total, 1);
  return bench_finish();
}
