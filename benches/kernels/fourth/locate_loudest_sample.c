/* Finds the first sample of the greatest magnitude, and that magnitude. */
#include "bench.h"

#include <math.h>

__attribute__((noinline)) int kernel(const float *samples, int n, float *peak) {
  int where = -1;
  float loudest = 0.0f;
  for (int i = 0; i < n; i++) {
    float level = fabsf(samples[i]);
    if (level > loudest) {
      loudest = level;
      where = i;
    }
  }
  *peak = loudest;
  return where;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *samples = random_floats(n);
  float peak = 0;
  uint32_t total = 0;
  while (bench_repeat())
    total += (uint32_t)kernel(samples, n, &peak);
  CHECKSUM(&total, 1);
  CHECKSUM(&peak, 1);
  return bench_finish();
}
