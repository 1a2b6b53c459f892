/* Multiplies an int8 matrix by an int8 vector and adds a 32-bit bias. */
#include "../bench.h"
#include "neon.h"

static inline void scalar(int32_t *restrict out, const int8_t *weights,
                          const int8_t *x, const int32_t *bias, int rows,
                          int cols) {
  for (int r = 0; r < rows; r++) {
    int32_t acc = bias[r];
    for (int c = 0; c < cols; c++)
      acc += weights[r * cols + c] * x[c];
    out[r] = acc;
  }
}

__attribute__((noinline)) void kernel(int32_t *restrict out,
                                      const int8_t *weights, const int8_t *x,
                                      const int32_t *bias, int rows, int cols) {
  for (; cols % 16 == 0 && rows >= 4;
       rows -= 4, weights += 4 * cols, bias += 4, out += 4) {
    int32x4_t acc[4];
    int32x2_t half[4];
    UNROLL for (int r = 0; r < 4; r++) acc[r] = vdupq_n_s32(0);
    for (int c = 0; c < cols; c += 16) {
      int8x16_t v = vld1q_s8(x + c);
      UNROLL for (int r = 0; r < 4; r++) {
        int8x16_t w = vld1q_s8(weights + r * cols + c);
        acc[r] = vpadalq_s16(acc[r], vmull_s8(vget_low_s8(w), vget_low_s8(v)));
        acc[r] =
            vpadalq_s16(acc[r], vmull_s8(vget_high_s8(w), vget_high_s8(v)));
      }
    }
    UNROLL for (int r = 0; r < 4; r++) half[r] =
        vadd_s32(vget_low_s32(acc[r]), vget_high_s32(acc[r]));
    int32x4_t sums =
        vcombine_s32(vpadd_s32(half[0], half[1]), vpadd_s32(half[2], half[3]));
    vst1q_s32(out, vaddq_s32(sums, vld1q_s32(bias)));
  }
  scalar(out, weights, x, bias, rows, cols);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int cols = opaque(n >= 512 ? 256 : n), rows = cols ? n / cols : 0;
  int8_t *weights = RANDOM(int8_t, rows *cols);
  int8_t *x = RANDOM(int8_t, cols);
  int32_t *bias = RANDOM(int32_t, rows);
  int32_t *out = RANDOM(int32_t, rows);
  for (int r = 0; r < rows; r++)
    bias[r] = random_between(-100000, 100000);
  while (bench_repeat())
    kernel(out, weights, x, bias, rows, cols);
  CHECKSUM(out, rows);
  return bench_finish();
}
