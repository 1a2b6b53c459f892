/* Table look-ups whose output overlaps the input and the table at every small
 * distance. */
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))

APART void map(uint8_t *out, const uint8_t *in, const uint8_t *table, int n) {
  for (int i = 0; i < n; i++)
    out[i] = table[in[i]];
}

APART void map_backwards(uint8_t *out, const uint8_t *in, const uint8_t *table,
                         int n) {
  while (n--)
    out[n] = table[in[n] & 31];
}

APART void map_in_place(uint8_t *out, const uint8_t *in, const uint8_t *table,
                        int n) {
  for (int i = 0; i < n; i++)
    out[i] = table[out[i]];
}

APART void chain(uint8_t *out, const uint8_t *in, const uint8_t *table, int n) {
  for (int i = 0; i < n; i++)
    out[i + 2] = table[out[i] >> 1];
}

APART void count(uint8_t *out, const uint8_t *in, const uint8_t *table, int n) {
  for (int i = 0; i < n; i++)
    out[in[i] & 3]++;
}

APART void resample(uint8_t *out, const uint8_t *in, const uint8_t *table,
                    int n) {
  const uint32_t step = in[0] * 0x1234567u;
  uint32_t phase = ~step;
  for (int i = 0; i < n; i++, phase += step) {
    const int part = phase >> 16 & 255;
    out[i] = (table[phase >> 25] * (256 - part) + in[i] * part + 128) >> 8;
  }
}

enum { BYTES = 512, INPUT = 100, TABLE = 200 };

__attribute__((optnone)) int main(void) {
  void (*const loops[])(uint8_t *, const uint8_t *, const uint8_t *, int) = {
      map, map_backwards, map_in_place, chain, count, resample};
  const int sizes[] = {0, 16, 17, 20, 39};
  uint8_t arena[BYTES];
  uint32_t hash = 1;
  for (size_t which = 0; which < sizeof loops / sizeof *loops; which++) {
    for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++) {
      for (int out = INPUT - 45; out < TABLE + 40; out++) {
        for (int i = 0; i < BYTES; i++)
          arena[i] = (hash + i) * 0x9e3779b1u >> 24;
        loops[which](arena + out, arena + INPUT, arena + TABLE, sizes[size]);
        for (int i = out; i < out + 42; i++)
          hash = hash * 31 + arena[i];
      }
    }
    printf("loop %zu: %08x\n", which, hash);
  }
}
