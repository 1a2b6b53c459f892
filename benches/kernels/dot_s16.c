/* Computes the dot product of two 16-bit vectors in a 64-bit accumulator. */
#include "bench.h"

__attribute__((noinline)) int64_t kernel(const int16_t *a, const int16_t *b,
                                         int n) {
  int64_t sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int16_t *a = RANDOM(int16_t, n);
  int16_t *b = RANDOM(int16_t, n);
  uint64_t total = 0;
  while (bench_repeat())
    total += (uint64_t)kernel(a, b, n);
  CHECKSUM(&total, 1);
  return bench_finish();
}
