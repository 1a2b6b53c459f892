/* Compresses blocks by the rounds of BLAKE2b. */
#include "bench.h"

#include <string.h>

typedef uint64_t word;

static const uint8_t sigma[10][16] = {
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
    {14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3},
    {11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4},
    {7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8},
    {9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13},
    {2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9},
    {12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11},
    {13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10},
    {6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5},
    {10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0}};

#define TURN(x, k) ((x) >> (k) | (x) << (64 - (k)))
#define HALF(a, b, c, d, add, first, second)                                   \
  (v[a] += v[b] + (add), v[d] = TURN(v[d] ^ v[a], first), v[c] += v[d],        \
   v[b] = TURN(v[b] ^ v[c], second))
#define G(r, i, a, b, c, d)                                                    \
  (HALF(a, b, c, d, m[sigma[r][2 * i]], 32, 24),                               \
   HALF(a, b, c, d, m[sigma[r][2 * i + 1]], 16, 63))
#define ROUND(r)                                                               \
  (G(r, 0, 0, 4, 8, 12), G(r, 1, 1, 5, 9, 13), G(r, 2, 2, 6, 10, 14),          \
   G(r, 3, 3, 7, 11, 15), G(r, 4, 0, 5, 10, 15), G(r, 5, 1, 6, 11, 12),        \
   G(r, 6, 2, 7, 8, 13), G(r, 7, 3, 4, 9, 14))

/* The state is followed by eight words that stand for the counter and the IV.
 */
__attribute__((noinline)) void kernel(word state[16], const uint8_t *in,
                                      size_t length) {
  word m[16], v[16];
  for (; length >= sizeof m; length -= sizeof m, in += sizeof m) {
    memcpy(m, in, sizeof m);
    memcpy(v, state, sizeof v);
    for (int r = 0; r < 12; r++)
      ROUND(r % 10);
    for (int i = 0; i < 8; i++)
      state[i] ^= v[i] ^ v[i + 8];
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint64_t *state = RANDOM(uint64_t, 16);
  uint8_t *in = RANDOM(uint8_t, n);
  while (bench_repeat())
    kernel(state, in, (size_t)n);
  CHECKSUM(state, 16);
  return bench_finish();
}
