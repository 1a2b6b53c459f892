/* Scales float samples and casts them, saturating, to 16 bits. */
#include "bench.h"

void kernel(int16_t *pcm, const float *samples, size_t count, float volume);

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *samples = random_floats(n);
  int16_t *pcm = RANDOM(int16_t, n);
  while (bench_repeat())
    kernel(pcm, samples, n, 1.05f);
  CHECKSUM(pcm, n);
  return bench_finish();
}
