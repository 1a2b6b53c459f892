/* Sorts keys a byte at a time, by counting. */
#include "../../programs/workload.h"

enum { COUNT = 12000, DIGITS = 256 };
static uint32_t keys[COUNT], spare[COUNT];

void distribute(uint32_t *out, const uint32_t *in, int count, int shift) {
  int starts[DIGITS] = {0};
  for (int i = 0; i < count; i++)
    starts[in[i] >> shift & 255]++;
  for (int digit = 0, total = 0; digit < DIGITS; digit++) {
    int size = starts[digit];
    starts[digit] = total;
    total += size;
  }
  for (int i = 0; i < count; i++)
    out[starts[in[i] >> shift & 255]++] = in[i];
}

int main(void) {
  for (int i = 0; i < COUNT; i++)
    keys[i] = next_random() * 251;
  for (int shift = 0; shift < 32; shift += 16) {
    distribute(spare, keys, COUNT, shift);
    distribute(keys, spare, COUNT, shift + 8);
  }
  hash_bytes(keys, sizeof keys);
  return print_hash();
}
