/* Absorbs bytes into a sponge over the Gimli permutation. */
#include "bench.h"

#include <string.h>

static uint32_t rotate(uint32_t x, int bits) {
  return x << bits | x >> (32 - bits);
}

static void swap(uint32_t *a, uint32_t *b) {
  uint32_t kept = *a;
  *a = *b;
  *b = kept;
}

static void permute(uint32_t *s) {
  for (uint32_t round = 24; round > 0; round--) {
    for (int column = 0; column < 4; column++) {
      uint32_t x = rotate(s[column], 24);
      uint32_t y = rotate(s[4 + column], 9);
      uint32_t z = s[8 + column];
      s[8 + column] = x ^ z << 1 ^ (y & z) << 2;
      s[4 + column] = y ^ x ^ (x | z) << 1;
      s[column] = z ^ y ^ (x & y) << 3;
    }
    if (round % 4 == 0) {
      swap(&s[0], &s[1]);
      swap(&s[2], &s[3]);
      s[0] ^= 0x9e377900 | round;
    } else if (round % 4 == 2) {
      swap(&s[0], &s[2]);
      swap(&s[1], &s[3]);
    }
  }
}

__attribute__((noinline)) void kernel(uint32_t state[12], const uint8_t *in,
                                      size_t length) {
  for (; length >= 16; length -= 16, in += 16) {
    uint32_t block[4];
    memcpy(block, in, sizeof block);
    for (int i = 0; i < 4; i++)
      state[i] ^= block[i];
    permute(state);
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint32_t *state = RANDOM(uint32_t, 12);
  uint8_t *in = RANDOM(uint8_t, n);
  while (bench_repeat())
    kernel(state, in, (size_t)n);
  CHECKSUM(state, 12);
  return bench_finish();
}
