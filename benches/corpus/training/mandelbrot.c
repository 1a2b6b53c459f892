/* Draws the Mandelbrot set in single precision. */
#include "../../programs/workload.h"

enum { SIDE = 64, DEEPEST = 64 };
static uint8_t picture[SIDE][SIDE];

int escape_time(float real, float imaginary, int deepest) {
  float x = 0, y = 0;
  int depth = 0;
  for (; depth < deepest && x * x + y * y < 4; depth++) {
    float next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  return depth;
}

int main(void) {
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++)
      picture[y][x] = (uint8_t)escape_time(x * 3.0f / SIDE - 2,
                                           y * 3.0f / SIDE - 1.5f, DEEPEST);
  hash_bytes(picture, sizeof picture);
  return print_hash();
}
