/* Works out a factorial in long arithmetic, and then its decimal digits. */
#include "../../programs/workload.h"

enum { FACTORS = 500, MOST_LIMBS = 300, BASE = 10000 };
static uint16_t limbs[MOST_LIMBS];

int multiply(uint16_t *number, int size, uint32_t factor) {
  uint32_t carry = 0;
  for (int i = 0; i < size; i++) {
    carry += number[i] * factor;
    number[i] = (uint16_t)carry;
    carry >>= 16;
  }
  if (carry)
    number[size++] = (uint16_t)carry;
  return size;
}

uint32_t divide(uint16_t *number, int size) {
  uint32_t rest = 0;
  while (size--) {
    rest = rest << 16 | number[size];
    number[size] = (uint16_t)(rest / BASE);
    rest %= BASE;
  }
  return rest;
}

int main(void) {
  int size = limbs[0] = 1;
  for (int factor = 2; factor <= FACTORS; factor++)
    size = multiply(limbs, size, factor);
  while (size) {
    uint32_t digits = divide(limbs, size);
    hash_bytes(&digits, sizeof digits);
    size -= limbs[size - 1] == 0;
  }
  return print_hash();
}
