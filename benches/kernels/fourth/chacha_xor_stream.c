/* Encrypts bytes with the key stream of twelve rounds of ChaCha. */
#include "bench.h"

#include <string.h>

static inline uint32_t rotate(uint32_t v, int by) {
  return v << by | v >> (32 - by);
}

static inline void quarter_round(uint32_t *x, int a, int b, int c, int d) {
  x[a] += x[b];
  x[d] = rotate(x[d] ^ x[a], 16);
  x[c] += x[d];
  x[b] = rotate(x[b] ^ x[c], 12);
  x[a] += x[b];
  x[d] = rotate(x[d] ^ x[a], 8);
  x[c] += x[d];
  x[b] = rotate(x[b] ^ x[c], 7);
}

__attribute__((noinline)) void kernel(uint32_t state[16], uint8_t *out,
                                      const uint8_t *in, size_t length) {
  while (length > 0) {
    uint32_t x[16];
    memcpy(x, state, sizeof x);
    for (int round = 0; round < 12; round += 2) {
      quarter_round(x, 0, 4, 8, 12);
      quarter_round(x, 1, 5, 9, 13);
      quarter_round(x, 2, 6, 10, 14);
      quarter_round(x, 3, 7, 11, 15);
      quarter_round(x, 0, 5, 10, 15);
      quarter_round(x, 1, 6, 11, 12);
      quarter_round(x, 2, 7, 8, 13);
      quarter_round(x, 3, 4, 9, 14);
    }
    for (int i = 0; i < 16; i++)
      x[i] += state[i];
    state[12]++;
    const uint8_t *stream = (const uint8_t *)x;
    size_t todo = length < sizeof x ? length : sizeof x;
    for (size_t i = 0; i < todo; i++)
      out[i] = in[i] ^ stream[i];
    in += todo;
    out += todo;
    length -= todo;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint32_t *state = RANDOM(uint32_t, 16);
  uint8_t *in = RANDOM(uint8_t, n);
  uint8_t *out = RANDOM(uint8_t, n);
  while (bench_repeat())
    kernel(state, out, in, (size_t)n);
  CHECKSUM(out, n);
  CHECKSUM(state, 16);
  return bench_finish();
}
