/* Convolves a float image with a square whose size is a parameter. */
#include "bench.h"
#include "nests.h"

__attribute__((noinline)) void kernel(float *out, const float *in,
                                      const float *weights, int height,
                                      int width, int taps) {
  int pitch = width + taps - 1;
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      float sum = 0;
      for (int v = 0; v < taps; v++)
        for (int u = 0; u < taps; u++)
          sum += weights[v * taps + u] * in[(y + v) * pitch + x + u];
      out[y * width + x] = sum;
    }
}

int main(int argc, char **argv) {
  int side = square_side(bench_start(argc, argv));
  int taps = opaque(5), padded = side + taps - 1;
  float *in = random_floats(padded * padded);
  float *weights = random_floats(taps * taps);
  float *out = random_floats(side * side);
  while (bench_repeat())
    kernel(out, in, weights, side, side, taps);
  CHECKSUM(out, side * side);
  return bench_finish();
}
