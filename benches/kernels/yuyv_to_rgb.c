/* Converts full-range YUYV 4:2:2 to RGB888 with 6-bit coefficients. */
#include "bench.h"

static inline uint8_t clamp_u8(int v) {
  return (uint8_t)(v < 0 ? 0 : v > 255 ? 255 : v);
}

__attribute__((noinline)) void kernel(uint8_t *restrict rgb,
                                      const uint8_t *restrict yuyv, int pairs) {
  for (int i = 0; i < pairs; i++, yuyv += 4, rgb += 6) {
    int y0 = yuyv[0], u = yuyv[1] - 128, y1 = yuyv[2], v = yuyv[3] - 128;
    int red = (90 * v + 32) >> 6;
    int green = (22 * u + 46 * v + 32) >> 6;
    int blue = (113 * u + 32) >> 6;
    rgb[0] = clamp_u8(y0 + red);
    rgb[1] = clamp_u8(y0 - green);
    rgb[2] = clamp_u8(y0 + blue);
    rgb[3] = clamp_u8(y1 + red);
    rgb[4] = clamp_u8(y1 - green);
    rgb[5] = clamp_u8(y1 + blue);
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int pairs = n / 2;
  uint8_t *yuyv = RANDOM(uint8_t, 4 * pairs);
  uint8_t *rgb = RANDOM(uint8_t, 6 * pairs);
  while (bench_repeat())
    kernel(rgb, yuyv, pairs);
  CHECKSUM(rgb, 6 * pairs);
  return bench_finish();
}
