/* Hashes pieces of many lengths with LZ4's xxHash. */
#include "../../programs/workload.h"
#include "xxhash.h"

enum { SIZE = 2 << 10, PIECES = 120 };
static uint8_t bytes[SIZE];

int main(void) {
  for (int i = 0; i < SIZE; i++)
    bytes[i] = (uint8_t)next_random();
  for (int piece = 0; piece < PIECES; piece++) {
    size_t size = next_random() % SIZE;
    uint64_t hash = XXH64(bytes, size, piece) + XXH32(bytes, size, piece);
    hash_bytes(&hash, sizeof hash);
  }
  return print_hash();
}
