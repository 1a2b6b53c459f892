/* Rounds on four like words at a time, in variables and in memory that may
 * overlap. */
#include "guarded.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define TURN(x, k) ((x) << (k) | (x) >> (8 * sizeof(x) - (k)))
#define STIR(a, b, c, d, word)                                                 \
  (s[a] += s[b] + (word), s[d] = TURN(s[d] ^ s[a], 4 * sizeof *s),             \
   s[c] += s[d], s[b] = TURN(s[b] ^ s[c], 24), s[a] += s[b],                   \
   s[d] = TURN(s[d] ^ s[a], 7))
#define ROUNDS                                                                 \
  for (; n > 0; n--, w += 8) {                                                 \
    STIR(0, 4, 8, 12, w[0]), STIR(1, 5, 9, 13, w[1]);                          \
    STIR(2, 6, 10, 14, w[2]), STIR(3, 7, 11, 15, w[3]);                        \
    STIR(0, 5, 10, 15, w[7]), STIR(1, 6, 11, 12, w[4]);                        \
    STIR(2, 7, 8, 13, w[1]), STIR(3, 4, 9, 14, w[6]);                          \
  }

__attribute__((noinline)) void apart(uint64_t *restrict s, const uint64_t *w,
                                     int n) {
  ROUNDS
}

__attribute__((noinline)) void overlapping(uint64_t *s, const uint64_t *w,
                                           int n) {
  ROUNDS
}

/* One lane takes a constant, and lanes change places under a condition. */
__attribute__((noinline)) void columns(uint32_t *restrict s, int rounds) {
  for (int round = rounds; round > 0; round--) {
    for (int k = 0; k < 4; k++) {
      const uint32_t x = TURN(s[k], 16), y = TURN(s[4 + k], 9), z = s[8 + k];
      s[8 + k] = x ^ z << 1 ^ (y & z) << 2;
      s[4 + k] = y ^ x ^ (x | z) << 1;
      s[k] = z ^ y ^ (x & y) << 3;
    }
    s[1] ^= round;
    if (round % 4 == 0) {
      const uint32_t first = s[0], third = s[2];
      s[0] = s[1] ^ round, s[1] = first, s[2] = s[3], s[3] = third;
    }
  }
}

enum { WORDS = 40 };

int main(void) {
  uint64_t *words = guarded_buffer(8 * WORDS, GUARDED_END);
  uint32_t *state = guarded_buffer(48, GUARDED_END);
  for (int i = 0; i < WORDS; i++)
    words[i] = (i + 1) * 0x9e3779b97f4a7c15;
  memcpy(state, words, 48);
  for (int n = 0; n <= 3; n++) {
    apart(words, words + WORDS - 8 * n, n);
    overlapping(words + 24, words + 13, n);
    columns(state, 3 * n);
    uint64_t hash = 0;
    for (int i = 0; i < WORDS; i++)
      hash = hash * 31 + words[i] + state[i % 12];
    printf("%llx\n", (unsigned long long)hash);
  }
}
