/* Turns bytes into Base64 and back. */
#include "../../programs/workload.h"

enum { SIZE = 3 * 2000, ROUNDS = 8 };
static const char alphabet[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static uint8_t plain[SIZE];
static char coded[SIZE / 3 * 4 + 1];

void encode(char *out, const uint8_t *in, int size) {
  for (int i = 0; i + 2 < size; i += 3) {
    uint32_t bits = in[i] << 16 | in[i + 1] << 8 | in[i + 2];
    for (int shift = 18; shift >= 0; shift -= 6)
      *out++ = alphabet[bits >> shift & 63];
  }
}

static int value_of(char c) {
  if (c >= 'a')
    return c - 'a' + 26;
  if (c >= 'A')
    return c - 'A';
  if (c >= '0')
    return c - '0' + 52;
  return c == '+' ? 62 : 63;
}

void decode(uint8_t *out, const char *in) {
  uint32_t bits = 0;
  for (int held = 0; *in; in++) {
    bits = bits << 6 | value_of(*in);
    if ((held += 6) >= 8)
      *out++ = (uint8_t)(bits >> (held -= 8));
  }
}

int main(void) {
  for (int i = 0; i < SIZE; i++)
    plain[i] = (uint8_t)(next_random() >> 16);
  for (int round = 0; round < ROUNDS; round++) {
    encode(coded, plain, SIZE - round);
    decode(plain, coded);
  }
  hash_bytes(plain, sizeof plain);
  return print_hash();
}
