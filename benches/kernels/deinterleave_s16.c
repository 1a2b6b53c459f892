/* Splits interleaved 16-bit stereo into left and right channels. */
#include "bench.h"

__attribute__((noinline)) void kernel(int16_t *left, int16_t *right,
                                      const int16_t *stereo, int frames) {
  for (int i = 0; i < frames; i++) {
    left[i] = stereo[2 * i];
    right[i] = stereo[2 * i + 1];
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int16_t *stereo = RANDOM(int16_t, 2 * n);
  int16_t *left = RANDOM(int16_t, n);
  int16_t *right = RANDOM(int16_t, n);
  while (bench_repeat())
    kernel(left, right, stereo, n);
  CHECKSUM(left, n);
  CHECKSUM(right, n);
  return bench_finish();
}
