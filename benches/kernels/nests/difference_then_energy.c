/* One loop stores the difference of two planes, and the next sums its squares.
 */
#include "bench.h"
#include "nests.h"

__attribute__((noinline)) void kernel(uint32_t *energy, int16_t *difference,
                                      const uint8_t *a, const uint8_t *b,
                                      int n) {
  for (int i = 0; i < n; i++)
    difference[i] = (int16_t)(a[i] - b[i]);
  uint32_t sum = 0;
  for (int i = 0; i < n; i++)
    sum += (uint32_t)(difference[i] * difference[i]);
  *energy = sum;
}

int main(int argc, char **argv) {
  int side = square_side(bench_start(argc, argv));
  int n = side * side;
  uint8_t *a = RANDOM(uint8_t, n);
  uint8_t *b = RANDOM(uint8_t, n);
  int16_t *difference = RANDOM(int16_t, n);
  uint32_t energy = 0;
  while (bench_repeat())
    kernel(&energy, difference, a, b, n);
  CHECKSUM(difference, n);
  CHECKSUM(&energy, 1);
  return bench_finish();
}
