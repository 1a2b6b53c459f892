/* Mixes two 16-bit streams with saturation. */
#include "bench.h"

__attribute__((noinline)) void kernel(int16_t *out, const int16_t *a,
                                      const int16_t *b, int n) {
  for (int i = 0; i < n; i++) {
    int sum = a[i] + b[i];
    if (sum > INT16_MAX)
      sum = INT16_MAX;
    else if (sum < INT16_MIN)
      sum = INT16_MIN;
    out[i] = (int16_t)sum;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int16_t *a = RANDOM(int16_t, n);
  int16_t *b = RANDOM(int16_t, n);
  int16_t *out = RANDOM(int16_t, n);
  while (bench_repeat())
    kernel(out, a, b, n);
  CHECKSUM(out, n);
  return bench_finish();
}
