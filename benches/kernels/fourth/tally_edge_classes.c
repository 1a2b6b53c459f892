/* Counts the pixels that are valleys, corners, slopes and peaks in a row. */
#include "bench.h"

static inline int sign_of(int value) { return (value > 0) - (value < 0); }

__attribute__((noinline)) void kernel(uint32_t counts[5], const uint8_t *row,
                                      int width) {
  uint32_t tally[5] = {0};
  for (int x = 1; x < width - 1; x++)
    tally[2 + sign_of(row[x] - row[x - 1]) + sign_of(row[x] - row[x + 1])]++;
  for (int k = 0; k < 5; k++)
    counts[k] += tally[k];
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *row = RANDOM(uint8_t, n);
  for (int i = 1; i < n; i++)
    row[i] = (uint8_t)(row[i - 1] + random_between(-2, 2));
  uint32_t counts[5] = {0};
  while (bench_repeat())
    kernel(counts, row, n);
  CHECKSUM(counts, 5);
  return bench_finish();
}
