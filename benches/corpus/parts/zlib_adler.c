/* Checksums pieces of many lengths with zlib's Adler-32. */
#include "../../programs/workload.h"
#include "zlib.h"

enum { SIZE = 8 << 10, PIECES = 60 };
static Bytef bytes[SIZE];

int main(void) {
  for (int i = 0; i < SIZE; i++)
    bytes[i] = (Bytef)next_random();
  uLong sum = 1;
  for (int piece = 0; piece < PIECES; piece++)
    sum = adler32(sum, bytes, next_random() % SIZE);
  hash_bytes(&sum, sizeof sum);
  return print_hash();
}
