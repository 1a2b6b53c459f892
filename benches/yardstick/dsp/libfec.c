/* Sends blocks through a noisy channel, with Reed-Solomon and Viterbi codes. */
#include "fec.h"
#include "workload.h"

int main(void) {
  enum { BLOCK = 255, DATA = 223, BITS = 8 * BLOCK, TAIL = 6 };
  static uint8_t sent[BLOCK + 1], symbols[2 * (BITS + TAIL)], received[BLOCK];
  void *outer = init_rs_char(8, 0x187, 112, 11, BLOCK - DATA, 0);
  void *inner = create_viterbi27(BITS);
  REQUIRE(outer && inner);
  for (int block = 0; block < 6; block++) {
    for (int i = 0; i < DATA; i++)
      sent[i] = next_random();
    encode_rs_char(outer, sent, sent + DATA);
    for (unsigned i = 0, state = 0; i < 2 * (BITS + TAIL); i++) {
      if (i % 2 == 0)
        state = state << 1 | (sent[i / 16] >> (7 - i / 2 % 8) & 1);
      int bit = __builtin_parity(state & (i % 2 ? V27POLYB : V27POLYA));
      symbols[i] = 116 * bit + (next_random() >> 8) % 140;
    }
    init_viterbi27(inner, 0);
    update_viterbi27_blk(inner, symbols, BITS + TAIL);
    chainback_viterbi27(inner, received, BITS, 0);
    for (int burst = 0; burst < 8; burst++)
      received[next_random() % BLOCK] = 0;
    int corrected = decode_rs_char(outer, received, NULL, 0);
    REQUIRE(corrected >= 0 && !memcmp(received, sent, DATA));
    hash_bytes(&corrected, sizeof corrected);
  }
  return print_hash();
}
