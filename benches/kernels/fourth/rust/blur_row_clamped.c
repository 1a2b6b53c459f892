/* Blurs a row with five binomial taps, repeating the pixels at its ends. */
#include "bench.h"

void kernel(uint8_t *output, const uint8_t *row, size_t width);

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *row = RANDOM(uint8_t, n);
  uint8_t *output = RANDOM(uint8_t, n);
  while (bench_repeat())
    kernel(output, row, n);
  CHECKSUM(output, n);
  return bench_finish();
}
