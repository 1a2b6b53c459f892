// flags: -fno-strict-aliasing
/* Pointers that are less aligned than their type, in loops that clang's code
 * survives. */
#include <stdint.h>
#include <stdio.h>

#define LOOP(name)                                                             \
  __attribute__((noinline)) static uint32_t name(                              \
      uint8_t *restrict to, const uint8_t *restrict from, int n)
#define EACH for (int i = 0; i < n; i++)
#define AT(type, address) (*(type *)(address))

LOOP(xor_long_words) {
  EACH AT(uint64_t, to + 4 + 8 * i) ^= AT(uint64_t, from + 4 + 8 * i);
  return 0;
}

LOOP(samples_of_24_bits) {
  EACH AT(float, to + 4 * i) =
      (float)(int32_t)(AT(uint32_t, from + 3 * i) << 8) * 0x1p-31f;
  return 0;
}

LOOP(gather_field) {
  uint32_t sum = 0;
  EACH {
    int field = AT(int16_t, from + 1 + i * (5 + n % 2));
    sum += field * field;
  }
  return sum;
}

LOOP(scatter_field) {
  EACH AT(uint32_t, to + 1 + 20 * i) =
      from[i] * from[i + 1] * 77777u + (from[i + 2] << 9);
  return 0;
}

LOOP(hash_words) {
  uint32_t hash = 1;
  EACH hash = (hash ^ AT(uint32_t, from + 1 + 4 * i)) * 16777619u;
  return hash;
}

LOOP(running_words) {
  uint32_t state = 1;
  EACH AT(uint32_t, to + 2 + 4 * i) = state = state * 69069 + from[i];
  return state;
}

LOOP(left_over_words) {
  for (int i = 0; i < 67; i++)
    AT(uint32_t, to + 1 + 4 * i) ^= AT(uint32_t, from + 1 + 4 * i);
  return n;
}

LOOP(four_words) {
  uint32_t differences = 0;
  for (int i = 0; i < 4; i++)
    differences |=
        AT(uint32_t, to + 1 + 4 * i) ^ AT(uint32_t, from + 1 + 4 * i);
  return differences + n;
}

LOOP(row_totals) {
  for (int row = 0; row < n / 4; row++) {
    uint32_t sum = 0;
    for (int i = 0; i < 64; i++)
      sum += from[64 * row + i];
    AT(uint32_t, to + 1 + 4 * row) = sum;
  }
  return 0;
}

LOOP(copied_floats) {
  EACH AT(float, to + 1 + 4 * i) = AT(float, from + 1 + 4 * i * (n / 100 + 5));
  return 0;
}

int main(void) {
  __typeof(hash_words) *volatile loops[] = {
      xor_long_words, samples_of_24_bits, gather_field,    scatter_field,
      hash_words,     running_words,      left_over_words, four_words,
      row_totals,     copied_floats};
  static _Alignas(16) uint8_t to[8192], from[8192];
  for (int i = 0; i < 8192; i++)
    from[i] = (uint8_t)(i * 37 >> 2);
  for (unsigned loop = 0; loop < sizeof loops / sizeof *loops; loop++) {
    uint32_t hash = 0;
    for (int n = 0; n < 230; n += 23)
      hash = hash * 31 + loops[loop](to, from, n);
    for (int i = 0; i < 8192; i++)
      hash = hash * 31 + to[i];
    printf("%u %08x\n", loop, hash);
  }
}
