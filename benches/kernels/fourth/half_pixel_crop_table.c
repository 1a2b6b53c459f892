/* Interpolates half pixels with four taps and clips them through a table. */
#include "bench.h"

#define TIMES4(f, v) f(v), f(v + 1), f(v + 2), f(v + 3)
#define TIMES16(f, v)                                                          \
  TIMES4(f, v), TIMES4(f, v + 4), TIMES4(f, v + 8), TIMES4(f, v + 12)
#define TIMES64(f, v)                                                          \
  TIMES16(f, v), TIMES16(f, v + 16), TIMES16(f, v + 32), TIMES16(f, v + 48)
#define CROP(v) ((v) < 0 ? 0 : (v) > 255 ? 255 : (v))

enum { MARGIN = 64 };

static const uint8_t crop_table[256 + 2 * MARGIN] = {
    TIMES64(CROP, -64), TIMES64(CROP, 0),   TIMES64(CROP, 64),
    TIMES64(CROP, 128), TIMES64(CROP, 192), TIMES64(CROP, 256)};

__attribute__((noinline)) void kernel(uint8_t *dst, const uint8_t *src,
                                      int width) {
  const uint8_t *crop = crop_table + MARGIN;
  for (int x = 0; x < width; x++)
    dst[x] =
        crop[(9 * (src[x] + src[x + 1]) - src[x - 1] - src[x + 2] + 8) >> 4];
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *src = RANDOM(uint8_t, n + 3);
  uint8_t *dst = RANDOM(uint8_t, n);
  while (bench_repeat())
    kernel(dst, src + 1, n);
  CHECKSUM(dst, n);
  return bench_finish();
}
