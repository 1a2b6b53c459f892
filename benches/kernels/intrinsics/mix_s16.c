/* Mixes two 16-bit streams with saturation. */
#include "../bench.h"
#include "neon.h"

static inline void scalar(int16_t *out, const int16_t *a, const int16_t *b,
                          int n) {
  for (int i = 0; i < n; i++) {
    int sum = a[i] + b[i];
    if (sum > INT16_MAX)
      sum = INT16_MAX;
    else if (sum < INT16_MIN)
      sum = INT16_MIN;
    out[i] = (int16_t)sum;
  }
}

__attribute__((noinline)) void kernel(int16_t *out, const int16_t *a,
                                      const int16_t *b, int n) {
  if (disjoint(out, 2 * n, a, 2 * n) && disjoint(out, 2 * n, b, 2 * n))
    for (; n >= 32; n -= 32)
      UNROLL for (int k = 0; k < 4; k++, a += 8, b += 8, out += 8)
          vst1q_s16(out, vqaddq_s16(vld1q_s16(a), vld1q_s16(b)));
  scalar(out, a, b, n);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int16_t *a = RANDOM(int16_t, n);
  int16_t *b = RANDOM(int16_t, n);
  int16_t *out = RANDOM(int16_t, n);
  while (bench_repeat())
    kernel(out, a, b, n);
  CHECKSUM(out, n);
  return bench_finish();
}
