/* Transforms homogeneous points by a row-major 4x4 matrix. */
#include "bench.h"

typedef struct {
  float x, y, z, w;
} Point;

__attribute__((noinline)) void kernel(Point *restrict out,
                                      const Point *restrict in,
                                      const float *restrict m, int n) {
  for (int i = 0; i < n; i++) {
    Point p = in[i];
    out[i].x = m[0] * p.x + m[1] * p.y + m[2] * p.z + m[3] * p.w;
    out[i].y = m[4] * p.x + m[5] * p.y + m[6] * p.z + m[7] * p.w;
    out[i].z = m[8] * p.x + m[9] * p.y + m[10] * p.z + m[11] * p.w;
    out[i].w = m[12] * p.x + m[13] * p.y + m[14] * p.z + m[15] * p.w;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *m = random_floats(16);
  Point *in = RANDOM(Point, n);
  Point *out = RANDOM(Point, n);
  for (int i = 0; i < n; i++) {
    in[i].x = random_float();
    in[i].y = random_float();
    in[i].z = random_float();
    in[i].w = random_float();
  }
  while (bench_repeat())
    kernel(out, in, m, n);
  CHECKSUM(out, n);
  return bench_finish();
}
