/* Finds the largest magnitude in a block of floats. */
#include "bench.h"

#include <math.h>

__attribute__((noinline)) float kernel(const float *samples, size_t n) {
  float peak = 0;
  for (size_t i = 0; i < n; i++)
    if (fabsf(samples[i]) > peak)
      peak = fabsf(samples[i]);
  return peak;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *in = random_floats(n);
  float total = 0;
  while (bench_repeat())
    total += kernel(in, (size_t)n);
  CHECKSUM(&total, 1);
  return bench_finish();
}
