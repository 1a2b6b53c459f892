/* Divides unsigned values by a divisor known only at run time. */
#include "../bench.h"
#include "neon.h"

static inline void scalar(uint32_t *out, const uint32_t *in, uint32_t divisor,
                          int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] / divisor;
}

__attribute__((noinline)) void kernel(uint32_t *out, const uint32_t *in,
                                      uint32_t divisor, int n) {
  if (n >= 8 && divisor > 1 && disjoint(out, 4 * n, in, 4 * n)) {
    int bits = 32 - __builtin_clz(divisor - 1);
    uint64_t excess = ((uint64_t)1 << bits) - divisor;
    uint32x2_t magic = vdup_n_u32((uint32_t)((excess << 32) / divisor + 1));
    int32x4_t shift = vdupq_n_s32(1 - bits);
    for (; n >= 8; n -= 8)
      UNROLL for (int k = 0; k < 2; k++, in += 4, out += 4) {
        uint32x4_t v = vld1q_u32(in);
        uint32x4_t high =
            vcombine_u32(vshrn_n_u64(vmull_u32(vget_low_u32(v), magic), 32),
                         vshrn_n_u64(vmull_u32(vget_high_u32(v), magic), 32));
        vst1q_u32(out, vshlq_u32(vhaddq_u32(v, high), shift));
      }
  }
  scalar(out, in, divisor, n);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint32_t *in = RANDOM(uint32_t, n);
  uint32_t *out = RANDOM(uint32_t, n);
  uint32_t divisor = (uint32_t)opaque(44100);
  while (bench_repeat())
    kernel(out, in, divisor, n);
  CHECKSUM(out, n);
  return bench_finish();
}
