/* Sums the absolute differences of two byte arrays. */
#include "bench.h"

__attribute__((noinline)) uint32_t kernel(const uint8_t *a, const uint8_t *b,
                                          int n) {
  uint32_t sum = 0;
  for (int i = 0; i < n; i++)
    sum += (uint32_t)abs(a[i] - b[i]);
  return sum;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *a = RANDOM(uint8_t, n);
  uint8_t *b = RANDOM(uint8_t, n);
  uint32_t total = 0;
  while (bench_repeat())
    total += kernel(a, b, n);
  CHECKSUM(&total, 1);
  return bench_finish();
}
