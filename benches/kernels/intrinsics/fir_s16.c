/* Runs a Q15 FIR filter with a run-time tap count, rounding and saturation. */
#include "../bench.h"
#include "neon.h"

static inline void scalar(int16_t *restrict out, const int16_t *restrict in,
                          const int16_t *restrict coeff, int taps, int n) {
  for (int i = 0; i < n; i++) {
    int32_t acc = 1 << 14;
    for (int k = 0; k < taps; k++)
      acc += in[i + k] * coeff[k];
    acc >>= 15;
    out[i] = (int16_t)(acc > 32767 ? 32767 : acc < -32768 ? -32768 : acc);
  }
}

#define TAP(lane)                                                              \
  UNROLL for (int j = 0; j < 4; j++) {                                         \
    int16x8_t v = vld1q_s16(p + lane + 8 * j);                                 \
    acc[2 * j] = vmlal_lane_s16(acc[2 * j], vget_low_s16(v), c, lane);         \
    acc[2 * j + 1] =                                                           \
        vmlal_lane_s16(acc[2 * j + 1], vget_high_s16(v), c, lane);             \
  }

__attribute__((noinline)) void kernel(int16_t *restrict out,
                                      const int16_t *restrict in,
                                      const int16_t *restrict coeff, int taps,
                                      int n) {
  for (; taps % 4 == 0 && n >= 32; n -= 32, in += 32, out += 32) {
    int32x4_t acc[8];
    UNROLL for (int j = 0; j < 8; j++) acc[j] = vdupq_n_s32(0);
    for (int k = 0; k < taps; k += 4) {
      const int16_t *p = in + k;
      int16x4_t c = vld1_s16(coeff + k);
      TAP(0) TAP(1) TAP(2) TAP(3)
    }
    UNROLL for (int j = 0; j < 4; j++)
        vst1q_s16(out + 8 * j, vcombine_s16(vqrshrn_n_s32(acc[2 * j], 15),
                                            vqrshrn_n_s32(acc[2 * j + 1], 15)));
  }
  scalar(out, in, coeff, taps, n);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int taps = opaque(16);
  int16_t *in = RANDOM(int16_t, n + taps - 1);
  int16_t *coeff = RANDOM(int16_t, taps);
  int16_t *out = RANDOM(int16_t, n);
  for (int k = 0; k < taps; k++)
    coeff[k] = (int16_t)(k & 1 ? random_between(3500, 4000)
                               : random_between(-4000, -3500));
  for (int i = 0; i < n; i++)
    if (i % 256 < 24) /* Bursts in the pass band, to reach saturation. */
      in[i] = (int16_t)(i & 1 ? 30000 : -30000);
  while (bench_repeat())
    kernel(out, in, coeff, taps, n);
  CHECKSUM(out, n);
  return bench_finish();
}
