/* Sieves the primes, and counts the twins among them. */
#include "../../programs/workload.h"

enum { LIMIT = 60000 };
static uint8_t is_composite[LIMIT];

void sieve(uint8_t *marks, int limit) {
  for (int prime = 2; prime * prime < limit; prime++)
    if (!marks[prime])
      for (int multiple = prime * prime; multiple < limit; multiple += prime)
        marks[multiple] = 1;
}

int main(void) {
  sieve(is_composite, LIMIT);
  int twins = 0;
  for (int n = 3; n + 2 < LIMIT; n += 2)
    twins += !is_composite[n] && !is_composite[n + 2];
  hash_bytes(&twins, sizeof twins);
  return print_hash();
}
