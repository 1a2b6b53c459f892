/* Sums squared differences in four accumulators, unrolled by hand. */
#include "bench.h"

__attribute__((noinline)) float kernel(const float *a, const float *b,
                                       size_t size) {
  float sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
  for (; size >= 4; size -= 4, a += 4, b += 4) {
    float d0 = a[0] - b[0];
    float d1 = a[1] - b[1];
    float d2 = a[2] - b[2];
    float d3 = a[3] - b[3];
    sum0 += d0 * d0;
    sum1 += d1 * d1;
    sum2 += d2 * d2;
    sum3 += d3 * d3;
  }
  while (size--) {
    float d = *a++ - *b++;
    sum0 += d * d;
  }
  return (sum0 + sum1) + (sum2 + sum3);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *a = random_floats(n);
  float *b = random_floats(n);
  float total = 0;
  while (bench_repeat())
    total += kernel(a, b, (size_t)n);
  CHECKSUM(&total, 1);
  return bench_finish();
}
