/* Filters stereo frames in place, keeping the filter's state in its struct. */
#include "bench.h"

typedef struct {
  float b0, b1, b2, a1, a2;
  float z1[2], z2[2];
} Biquad;

__attribute__((noinline)) void kernel(Biquad *f, float *samples, int frames) {
  for (int i = 0; i < frames; i++, samples += 2)
    for (int c = 0; c < 2; c++) {
      float in = samples[c];
      float out = f->b0 * in + f->z1[c];
      f->z1[c] = f->b1 * in - f->a1 * out + f->z2[c];
      f->z2[c] = f->b2 * in - f->a2 * out;
      samples[c] = out;
    }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *samples = random_floats(n);
  Biquad filter = {0.9565f, -1.9131f, 0.9565f, -1.9112f, 0.9150f, {0}, {0}};
  while (bench_repeat())
    kernel(&filter, samples, n / 2);
  CHECKSUM(samples, n);
  CHECKSUM(&filter, 1);
  return bench_finish();
}
