/* Divides unsigned values by a divisor known only at run time. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint32_t *out, const uint32_t *in,
                                      uint32_t divisor, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] / divisor;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint32_t *in = RANDOM(uint32_t, n);
  uint32_t *out = RANDOM(uint32_t, n);
  uint32_t divisor = (uint32_t)opaque(44100);
  while (bench_repeat())
    kernel(out, in, divisor, n);
  CHECKSUM(out, n);
  return bench_finish();
}
