/* A step of Jacobi's method with a stencil of five points. */
#include "bench.h"
#include "nests.h"

__attribute__((noinline)) void kernel(float *out, const float *in, int height,
                                      int width) {
  for (int y = 1; y < height - 1; y++)
    for (int x = 1; x < width - 1; x++) {
      const float *p = in + y * width + x;
      out[y * width + x] = 0.2f * (p[0] + p[-1] + p[1] + p[-width] + p[width]);
    }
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
