/* Sums the magnitudes of the 4x4 Hadamard transforms of a prediction error. */
#include "bench.h"

static int block_cost(const uint8_t *a, const uint8_t *b, int stride) {
  int t[4][4], cost = 0;
  for (int y = 0; y < 4; y++, a += stride, b += stride) {
    int d0 = a[0] - b[0], d1 = a[1] - b[1];
    int d2 = a[2] - b[2], d3 = a[3] - b[3];
    int s01 = d0 + d1, d01 = d0 - d1, s23 = d2 + d3, d23 = d2 - d3;
    t[y][0] = s01 + s23;
    t[y][1] = d01 + d23;
    t[y][2] = s01 - s23;
    t[y][3] = d01 - d23;
  }
  for (int x = 0; x < 4; x++) {
    int s01 = t[0][x] + t[1][x], d01 = t[0][x] - t[1][x];
    int s23 = t[2][x] + t[3][x], d23 = t[2][x] - t[3][x];
    cost += abs(s01 + s23) + abs(d01 + d23) + abs(s01 - s23) + abs(d01 - d23);
  }
  return cost >> 1;
}

__attribute__((noinline)) uint32_t kernel(const uint8_t *source,
                                          const uint8_t *predicted, int width,
                                          int height) {
  uint32_t cost = 0;
  for (int y = 0; y + 4 <= height; y += 4)
    for (int x = 0; x + 4 <= width; x += 4)
      cost +=
          block_cost(source + y * width + x, predicted + y * width + x, width);
  return cost;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int height = opaque(n >= 256 ? 16 : 4), width = n / height;
  uint8_t *source = RANDOM(uint8_t, n);
  uint8_t *predicted = RANDOM(uint8_t, n);
  for (int i = 0; i < n; i++)
    predicted[i] = (uint8_t)(source[i] ^ (predicted[i] & 15));
  uint32_t total = 0;
  while (bench_repeat())
    total += kernel(source, predicted, width, height);
  CHECKSUM(&total, 1);
  return bench_finish();
}
