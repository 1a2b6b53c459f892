/* Sums the absolute differences of two byte arrays. */
#include "../bench.h"
#include "neon.h"

static inline uint32_t scalar(const uint8_t *a, const uint8_t *b, int n) {
  uint32_t sum = 0;
  for (int i = 0; i < n; i++)
    sum += (uint32_t)abs(a[i] - b[i]);
  return sum;
}

__attribute__((noinline)) uint32_t kernel(const uint8_t *a, const uint8_t *b,
                                          int n) {
  uint32x4_t total = vdupq_n_u32(0);
  for (; n >= 64; n -= 64) {
    uint16x8_t part = vpaddlq_u8(vabdq_u8(vld1q_u8(a), vld1q_u8(b)));
    UNROLL for (int k = 16; k < 64; k += 16) part =
        vpadalq_u8(part, vabdq_u8(vld1q_u8(a + k), vld1q_u8(b + k)));
    total = vpadalq_u16(total, part);
    a += 64;
    b += 64;
  }
  return total[0] + total[1] + total[2] + total[3] + scalar(a, b, n);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *a = RANDOM(uint8_t, n);
  uint8_t *b = RANDOM(uint8_t, n);
  uint32_t total = 0;
  while (bench_repeat())
    total += kernel(a, b, n);
  CHECKSUM(&total, 1);
  return bench_finish();
}
