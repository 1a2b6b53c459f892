/* Transposes a float matrix. */
#include "bench.h"
#include "nests.h"

__attribute__((noinline)) void kernel(float *out, const float *in, int rows,
                                      int cols) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < cols; j++)
      out[j * rows + i] = in[i * cols + j];
}

int main(int argc, char **argv) {
  int side = square_side(bench_start(argc, argv));
  float *in = random_floats(side * side);
  float *out = random_floats(side * side);
  while (bench_repeat())
    kernel(out, in, side, side);
  CHECKSUM(out, side * side);
  return bench_finish();
}
