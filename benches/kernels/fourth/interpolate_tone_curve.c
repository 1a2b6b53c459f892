/* Subtracts a black level, scales, and interpolates in a tone curve. */
#include "bench.h"

__attribute__((noinline)) void kernel(uint8_t *out, const uint16_t *raw, int n,
                                      const uint16_t *curve, int black,
                                      int gain) {
  for (int i = 0; i < n; i++) {
    int level = (raw[i] - black) * gain / 256;
    level = level < 0 ? 0 : level > 65535 ? 65535 : level;
    int knot = level >> 8, fraction = level & 255;
    int toned = curve[knot] * (256 - fraction) + curve[knot + 1] * fraction;
    out[i] = (uint8_t)((toned + 32768) >> 16);
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint16_t *raw = RANDOM(uint16_t, n);
  uint16_t *curve = RANDOM(uint16_t, 257);
  uint8_t *out = RANDOM(uint8_t, n);
  for (int i = 0; i < n; i++)
    raw[i] &= 0xfff;
  for (int k = 0; k <= 256; k++)
    curve[k] = (uint16_t)(k * (512 - k) * 255 / 256);
  int black = opaque(64), gain = opaque(4400);
  while (bench_repeat())
    kernel(out, raw, n, curve, black, gain);
  CHECKSUM(out, n);
  return bench_finish();
}
