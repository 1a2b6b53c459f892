/* A step of gradient descent with momentum, written as three loops. */
#include "bench.h"
#include "nests.h"

__attribute__((noinline)) void kernel(float *restrict weight,
                                      float *restrict speed,
                                      float *restrict gradient, int n) {
  for (int i = 0; i < n; i++)
    gradient[i] += 0.01f * weight[i];
  for (int i = 0; i < n; i++)
    speed[i] = 0.9f * speed[i] + gradient[i];
  for (int i = 0; i < n; i++)
    weight[i] -= 0.1f * speed[i];
}

int main(int argc, char **argv) {
  int side = square_side(bench_start(argc, argv));
  int n = side * side;
  float *weight = random_floats(n);
  float *speed = random_floats(n);
  float *gradient = random_floats(n);
  while (bench_repeat())
    kernel(weight, speed, gradient, n);
  CHECKSUM(weight, n);
  CHECKSUM(speed, n);
  CHECKSUM(gradient, n);
  return bench_finish();
}
