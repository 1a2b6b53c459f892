/* Filters a line of pixels with the median of three. */
#include "bench.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

__attribute__((noinline)) void kernel(uint8_t *restrict out,
                                      const uint8_t *restrict in, size_t n) {
  for (size_t i = 0; i < n; i++)
    out[i] = MAX(MIN(in[i], in[i + 1]), MIN(MAX(in[i], in[i + 1]), in[i + 2]));
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *in = RANDOM(uint8_t, n + 2);
  uint8_t *out = RANDOM(uint8_t, n);
  while (bench_repeat())
    kernel(out, in, (size_t)n);
  CHECKSUM(out, n);
  return bench_finish();
}
