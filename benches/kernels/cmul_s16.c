/* Multiplies interleaved Q15 complex samples by twiddle factors, with rounding.
 */
#include "bench.h"

typedef struct {
  int16_t re, im;
} Complex;

__attribute__((noinline)) void kernel(Complex *restrict out,
                                      const Complex *restrict x,
                                      const Complex *restrict w, int n) {
  for (int i = 0; i < n; i++) {
    out[i].re =
        (int16_t)((x[i].re * w[i].re - x[i].im * w[i].im + 0x4000) >> 15);
    out[i].im =
        (int16_t)((x[i].re * w[i].im + x[i].im * w[i].re + 0x4000) >> 15);
  }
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
