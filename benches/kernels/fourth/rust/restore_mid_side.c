/* Restores left and right from mid and side, with every index checked. */
#include "bench.h"

void kernel(int32_t *output, size_t output_length, const int32_t *input,
            size_t input_length, size_t frames);

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int32_t *input = RANDOM(int32_t, 2 * n);
  int32_t *output = RANDOM(int32_t, 2 * n);
  for (int i = 0; i < n; i++) {
    input[i] = random_between(-4000000, 4000000);
    input[n + i] = random_between(-300000, 300000);
  }
  while (bench_repeat())
    kernel(output, 2 * n, input, 2 * n, n);
  CHECKSUM(output, 2 * n);
  return bench_finish();
}
