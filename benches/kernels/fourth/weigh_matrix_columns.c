/* Multiplies a vector by a row-major matrix, one column at a time. */
#include "bench.h"

__attribute__((noinline)) void kernel(float *out, const float *in,
                                      const float *weights, const float *bias,
                                      int rows, int columns) {
  for (int j = 0; j < columns; j++) {
    float sum = bias[j];
    for (int i = 0; i < rows; i++)
      sum += in[i] * weights[i * columns + j];
    out[j] = sum;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int rows = n >= 1024 ? opaque(42) : bench_rows(n), columns = n / rows;
  float *weights = random_floats(rows * columns);
  float *in = random_floats(rows);
  float *bias = random_floats(columns);
  float *out = random_floats(columns);
  while (bench_repeat())
    kernel(out, in, weights, bias, rows, columns);
  CHECKSUM(out, columns);
  return bench_finish();
}
