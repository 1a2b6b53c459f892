/* Splits coordinates into the cell of a grid and the place within that cell. */
#include "bench.h"

#include <math.h>

__attribute__((noinline)) void kernel(int32_t *cells, float *fractions,
                                      const float *coordinates, int n,
                                      float origin, float spacing) {
  for (int i = 0; i < n; i++) {
    float scaled = (coordinates[i] - origin) / spacing;
    float whole = floorf(scaled);
    cells[i] = (int32_t)whole;
    fractions[i] = scaled - whole;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *coordinates = random_floats(n);
  float *fractions = random_floats(n);
  int32_t *cells = RANDOM(int32_t, n);
  for (int i = 0; i < n; i++)
    coordinates[i] *= 80.0f;
  float origin = random_float(), spacing = (float)opaque(3) / 10.0f;
  while (bench_repeat())
    kernel(cells, fractions, coordinates, n, origin, spacing);
  CHECKSUM(cells, n);
  CHECKSUM(fractions, n);
  return bench_finish();
}
