/* Small blocks of pixels: short rows inside a loop over the rows. */
#include "guarded.h"

#include <stdint.h>
#include <stdio.h>

#define BLOCK_SUM(name, width, term)                                           \
  __attribute__((noinline)) unsigned name(const uint8_t *a, const uint8_t *b,  \
                                          int pitch, int rows) {               \
    unsigned sum = rows;                                                       \
    for (int y = 0; y < rows; y++, a += pitch, b += pitch)                     \
      for (int x = 0; x < width; x++)                                          \
        sum += term;                                                           \
    return sum;                                                                \
  }

BLOCK_SUM(distance4, 4, abs(a[x] - b[x]))
BLOCK_SUM(distance16, 16, abs(a[x] - b[x]))
BLOCK_SUM(squares8, 8, (a[x] - b[x]) * (a[x] - b[x]))
BLOCK_SUM(signed12, 12, (int8_t)a[x] - b[x])
BLOCK_SUM(serial8, 8, (sum >> 3) + a[x])

enum { PITCH = 19, MOST_ROWS = 1100, BYTES = PITCH * MOST_ROWS };

int main(void) {
  unsigned (*const sums[])(const uint8_t *, const uint8_t *, int, int) = {
      distance4, distance16, squares8, signed12, serial8};
  const int widths[] = {4, 16, 8, 12, 8};
  const int heights[] = {1, 2, 3, 16, MOST_ROWS - 1};
  uint8_t *pixels = guarded_buffer(BYTES, GUARDED_END);
  for (int i = 0; i < BYTES; i++)
    pixels[i] = i * 0x9e3779b1u >> 24;
  for (size_t which = 0; which < sizeof sums / sizeof *sums; which++) {
    for (size_t height = 0; height < sizeof heights / sizeof *heights;
         height++) {
      const uint8_t *last =
          pixels + BYTES - widths[which] - (heights[height] - 1) * PITCH;
      printf("%u ", sums[which](last, last - 5, PITCH, heights[height]));
    }
    printf("%u\n", sums[which](pixels, pixels, PITCH, 0));
  }
}
