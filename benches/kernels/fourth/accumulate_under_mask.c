/* Blends a frame into a running background wherever a mask is set. */
#include "bench.h"

__attribute__((noinline)) void kernel(float *background, const uint8_t *frame,
                                      const uint8_t *mask, int n, float rate) {
  float keep = 1.0f - rate;
  for (int i = 0; i < n; i++)
    if (mask[i])
      background[i] = background[i] * keep + frame[i] * rate;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *background = random_floats(n);
  uint8_t *frame = RANDOM(uint8_t, n);
  uint8_t *mask = RANDOM(uint8_t, n);
  int still = 1;
  for (int i = 0; i < n; i++) {
    if (random_between(0, still ? 40 : 12) == 0)
      still = !still;
    mask[i] = still ? 255 : 0;
    background[i] = 128.0f + 100.0f * background[i];
  }
  float rate = (float)opaque(5) / 100.0f;
  while (bench_repeat())
    kernel(background, frame, mask, n, rate);
  CHECKSUM(background, n);
  return bench_finish();
}
