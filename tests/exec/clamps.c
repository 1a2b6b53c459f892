/* Scalar clamps in several spellings, around their bounds and the ends of int.
 */
#include <limits.h>
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))
#define CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

APART int by_mask(int x) { return (uint8_t)(x & ~255 ? ~x >> 31 : x); }
APART int by_mask_wide(int x) { return x & ~255 ? ~x >> 31 : x; }
APART int nested(int x) { return !(x & ~1023) ? x : x < 0 ? 0 : 1023; }
APART int swapped(int x) { return !(x & ~1023) ? x : x < 0 ? 1023 : 0; }
APART int to_short(int x) {
  return (x + 0x8000u) & ~0xffffu ? x >> 31 ^ 0x7fff : x;
}
APART int offset(int x) { return CLAMP((x >> 1) + 20, -128, 127); }
APART int shifted_range(int x) { return CLAMP(x, -148, 107); }
APART int to_byte(int x) { return (uint8_t)(CLAMP(x, -128, 127) + 128); }
APART int video_range(int x) { return CLAMP(x, 16, 271) - 16; }
APART int upper_end(int x) { return CLAMP(x, INT_MAX - 256, INT_MAX - 1); }

int main(void) {
  int (*const clamps[])(int) = {
      by_mask, by_mask_wide,  nested,  swapped,     to_short,
      offset,  shifted_range, to_byte, video_range, upper_end};
  const unsigned centres[] = {0, 0x8000, -0x8000, INT_MAX};
  for (size_t which = 0; which < sizeof clamps / sizeof *clamps; which++) {
    uint32_t hash = 1;
    for (size_t centre = 0; centre < sizeof centres / sizeof *centres; centre++)
      for (int step = -1100; step <= 1100; step++)
        hash = hash * 31 + clamps[which](centres[centre] + step);
    printf("clamp %zu: %08x\n", which, hash);
  }
}
