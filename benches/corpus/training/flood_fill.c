/* Labels the regions of a picture by recursive flooding. */
#include "../../programs/workload.h"

enum { SIDE = 128 };
static uint16_t cells[SIDE][SIDE];

static int flood(int x, int y, int label) {
  if (x < 0 || y < 0 || x >= SIDE || y >= SIDE || cells[y][x] != 1)
    return 0;
  cells[y][x] = (uint16_t)label;
  return 1 + flood(x + 1, y, label) + flood(x - 1, y, label) +
         flood(x, y + 1, label) + flood(x, y - 1, label);
}

int main(void) {
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++)
      cells[y][x] = next_random() >> 16 < 145;
  int label = 2;
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++)
      label += flood(x, y, label) > 0;
  hash_bytes(cells, sizeof cells);
  return print_hash();
}
