/* Computes the dot product of two 16-bit vectors in a 64-bit accumulator. */
#include "../bench.h"
#include "neon.h"

static inline int64_t scalar(const int16_t *a, const int16_t *b, int n) {
  int64_t sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

__attribute__((noinline)) int64_t kernel(const int16_t *a, const int16_t *b,
                                         int n) {
  int64x2_t even = vdupq_n_s64(0), odd = even;
  for (; n >= 32; n -= 32)
    UNROLL for (int k = 0; k < 4; k++, a += 8, b += 8) {
      int16x8_t x = vld1q_s16(a), y = vld1q_s16(b);
      even = vpadalq_s32(even, vmull_s16(vget_low_s16(x), vget_low_s16(y)));
      odd = vpadalq_s32(odd, vmull_s16(vget_high_s16(x), vget_high_s16(y)));
    }
  even = vaddq_s64(even, odd);
  return even[0] + even[1] + scalar(a, b, n);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int16_t *a = RANDOM(int16_t, n);
  int16_t *b = RANDOM(int16_t, n);
  uint64_t total = 0;
  while (bench_repeat())
    total += (uint64_t)kernel(a, b, n);
  CHECKSUM(&total, 1);
  return bench_finish();
}
