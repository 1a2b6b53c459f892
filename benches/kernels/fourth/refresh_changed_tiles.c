/* Compares a row with its shadow tile by tile, and copies what has changed. */
#include "bench.h"

#include <string.h>

enum { TILE = 32 };

__attribute__((noinline)) int kernel(uint8_t *shadow, uint8_t *dirty,
                                     const uint8_t *screen, int tiles) {
  int changed = 0;
  memset(dirty, 0, (size_t)tiles);
  for (int t = 0; t < tiles; t++, shadow += TILE, screen += TILE) {
    if (memcmp(shadow, screen, TILE) != 0) {
      memcpy(shadow, screen, TILE);
      dirty[t] = 1;
      changed++;
    }
  }
  return changed;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int tiles = n / TILE, bytes = tiles * TILE;
  uint8_t *shadow = RANDOM(uint8_t, bytes);
  uint8_t *dirty = RANDOM(uint8_t, tiles);
  uint8_t *screens[2] = {RANDOM(uint8_t, bytes), NULL};
  screens[1] = RANDOM(uint8_t, bytes);
  memcpy(shadow, screens[0], (size_t)bytes);
  memcpy(screens[1], screens[0], (size_t)bytes);
  for (int t = 0; t < tiles; t++)
    if (random_between(0, 4) == 0)
      screens[1][t * TILE + random_between(0, TILE - 1)] ^= 0x55;
  uint32_t total = 0;
  for (int frame = 1; bench_repeat(); frame ^= 1)
    total += (uint32_t)kernel(shadow, dirty, screens[frame], tiles);
  CHECKSUM(&total, 1);
  CHECKSUM(shadow, bytes);
  CHECKSUM(dirty, tiles);
  return bench_finish();
}
