/* Draws the pixels of a span that are no farther than the depth buffer. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint32_t *colour, uint16_t *depth,
                                      const uint32_t *texels, uint32_t z,
                                      uint32_t z_step, int width) {
  for (int x = 0; x < width; x++) {
    uint16_t here = (uint16_t)(z >> 16);
    if (here <= depth[x]) {
      depth[x] = here;
      colour[x] = texels[x] | 0xff000000u;
    }
    z += z_step;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint32_t *colour = RANDOM(uint32_t, n);
  uint16_t *depth = RANDOM(uint16_t, n);
  uint32_t *texels = RANDOM(uint32_t, n);
  for (int x = 0; x < n;) {
    int surface = random_between(10000, 60000);
    for (int run = random_between(3, 60); run > 0 && x < n; run--)
      depth[x++] = (uint16_t)(surface + 7 * run);
  }
  uint32_t z = (uint32_t)opaque(0x50000000);
  uint32_t z_step = 0x40000000u / (uint32_t)(n + 1);
  while (bench_repeat())
    kernel(colour, depth, texels, z, z_step, n);
  CHECKSUM(colour, n);
  CHECKSUM(depth, n);
  return bench_finish();
}
