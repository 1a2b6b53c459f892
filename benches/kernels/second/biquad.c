/* Runs a direct-form biquad filter whose state lives in a struct. */
#include "bench.h"

typedef struct {
  float b0, b1, b2, a1, a2, z1, z2;
} Biquad;

__attribute__((noinline)) void kernel(Biquad *f, float *out, const float *in,
                                      int n) {
  float z1 = f->z1, z2 = f->z2;
  for (int i = 0; i < n; i++) {
    float x = in[i], y = f->b0 * x + z1;
    z1 = f->b1 * x - f->a1 * y + z2;
    z2 = f->b2 * x - f->a2 * y;
    out[i] = y;
  }
  f->z1 = z1;
  f->z2 = z2;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *in = random_floats(n);
  float *out = random_floats(n);
  Biquad filter = {0.2f, 0.4f, 0.2f, -0.6f, 0.2f, 0, 0};
  while (bench_repeat())
    kernel(&filter, out, in, n);
  CHECKSUM(out, n);
  return bench_finish();
}
