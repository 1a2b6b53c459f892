/* Sets a bit for each value of a column that lies in a range. */
#include "bench.h"

void kernel(uint32_t *words, const int32_t *column, size_t rows, int32_t low,
            int32_t high);

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int32_t *column = RANDOM(int32_t, n);
  uint32_t *words = RANDOM(uint32_t, (n + 31) / 32);
  for (int i = 0; i < n; i++)
    column[i] = random_between(8000, 11000);
  while (bench_repeat())
    kernel(words, column, n, 9131, 9862);
  CHECKSUM(words, (n + 31) / 32);
  return bench_finish();
}
