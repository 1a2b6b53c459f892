/* Finds the position of the first largest sample. */
#include "bench.h"

__attribute__((noinline)) int kernel(const int16_t *v, int n) {
  int best = 0, largest = INT16_MIN;
  for (int i = 0; i < n; i++)
    if (v[i] > largest) {
      largest = v[i];
      best = i;
    }
  return best;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int16_t *v = RANDOM(int16_t, n);
  int total = 0;
  while (bench_repeat())
    total += kernel(v, n);
  CHECKSUM(&total, 1);
  return bench_finish();
}
