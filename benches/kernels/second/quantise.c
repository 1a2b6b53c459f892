/* Quantises transform coefficients, keeping their signs. */
#include "bench.h"

__attribute__((noinline)) int kernel(int16_t *coefficients,
                                     const uint16_t *factor,
                                     const uint16_t *bias, int n) {
  int nonzero = 0;
  for (int i = 0; i < n; i++) {
    if (coefficients[i] > 0)
      coefficients[i] =
          (int16_t)((uint32_t)(bias[i] + coefficients[i]) * factor[i] >> 16);
    else
      coefficients[i] = (int16_t)-(
          int32_t)((uint32_t)(bias[i] - coefficients[i]) * factor[i] >> 16);
    nonzero |= coefficients[i];
  }
  return nonzero != 0;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int16_t *c = RANDOM(int16_t, n);
  uint16_t *factor = RANDOM(uint16_t, n);
  uint16_t *bias = RANDOM(uint16_t, n);
  int any = 0;
  while (bench_repeat())
    any += kernel(c, factor, bias, n);
  CHECKSUM(c, n);
  CHECKSUM(&any, 1);
  return bench_finish();
}
