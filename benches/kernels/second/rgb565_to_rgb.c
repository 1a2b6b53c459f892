/* Expands RGB565 to RGB888, repeating the high bits. */
#include "bench.h"

typedef struct {
  uint8_t r, g, b;
} Pixel;

__attribute__((noinline)) void kernel(Pixel *out, const uint16_t *in,
                                      unsigned n) {
  for (unsigned i = 0; i < n; i++) {
    unsigned r = in[i] >> 11, g = (in[i] >> 5) & 63, b = in[i] & 31;
    Pixel p = {(uint8_t)(r << 3 | r >> 2), (uint8_t)(g << 2 | g >> 4),
               (uint8_t)(b << 3 | b >> 2)};
    out[i] = p;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint16_t *in = RANDOM(uint16_t, n);
  Pixel *out = RANDOM(Pixel, n);
  while (bench_repeat())
    kernel(out, in, (unsigned)n);
  CHECKSUM(out, n);
  return bench_finish();
}
