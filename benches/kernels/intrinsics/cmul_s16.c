/* Multiplies interleaved Q15 complex samples by twiddle factors, with rounding.
 */
#include "../bench.h"
#include "neon.h"

typedef struct {
  int16_t re, im;
} Complex;

static inline void scalar(Complex *restrict out, const Complex *restrict x,
                          const Complex *restrict w, int n) {
  for (int i = 0; i < n; i++) {
    out[i].re =
        (int16_t)((x[i].re * w[i].re - x[i].im * w[i].im + 0x4000) >> 15);
    out[i].im =
        (int16_t)((x[i].re * w[i].im + x[i].im * w[i].re + 0x4000) >> 15);
  }
}

static inline int16x4x2_t multiply(int16x4_t xr, int16x4_t xi, int16x4_t wr,
                                   int16x4_t wi) {
  int16x4x2_t r = {{vrshrn_n_s32(vmlsl_s16(vmull_s16(xr, wr), xi, wi), 15),
                    vrshrn_n_s32(vmlal_s16(vmull_s16(xr, wi), xi, wr), 15)}};
  return r;
}

__attribute__((noinline)) void kernel(Complex *restrict out,
                                      const Complex *restrict x,
                                      const Complex *restrict w, int n) {
  for (; n >= 8; n -= 8, x += 8, w += 8, out += 8) {
    int16x8x2_t a = vld2q_s16((const int16_t *)x),
                b = vld2q_s16((const int16_t *)w);
    int16x4x2_t low = multiply(vget_low_s16(a.val[0]), vget_low_s16(a.val[1]),
                               vget_low_s16(b.val[0]), vget_low_s16(b.val[1]));
    int16x4x2_t high =
        multiply(vget_high_s16(a.val[0]), vget_high_s16(a.val[1]),
                 vget_high_s16(b.val[0]), vget_high_s16(b.val[1]));
    int16x8x2_t r = {{vcombine_s16(low.val[0], high.val[0]),
                      vcombine_s16(low.val[1], high.val[1])}};
    vst2q_s16((int16_t *)out, r);
  }
  scalar(out, x, w, n);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  Complex *x = RANDOM(Complex, n);
  Complex *w = RANDOM(Complex, n);
  Complex *out = RANDOM(Complex, n);
  for (int i = 0; i < n; i++) {
    w[i].re = (int16_t)random_between(-16000, 16000);
    w[i].im = (int16_t)random_between(-16000, 16000);
  }
  while (bench_repeat())
    kernel(out, x, w, n);
  CHECKSUM(out, n);
  return bench_finish();
}
