/* Scales 16-bit audio in place by a Q8 gain, walking a pointer. */
#include "bench.h"

#define CLIP16(x) ((x) > 32767 ? 32767 : (x) < -32768 ? -32768 : (x))

__attribute__((noinline)) void kernel(int16_t *samples, size_t count,
                                      int gain) {
  for (int16_t *end = samples + count; samples != end; ++samples) {
    int scaled = (*samples * gain + 128) >> 8;
    *samples = (int16_t)CLIP16(scaled);
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int16_t *pcm = RANDOM(int16_t, n);
  int gain = opaque(230);
  while (bench_repeat())
    kernel(pcm, (size_t)n, gain);
  CHECKSUM(pcm, n);
  return bench_finish();
}
