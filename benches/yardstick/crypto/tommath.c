// Reads a modulus and two secrets, and derives the shared key on both sides.
#include "tommath.h"
#include "workload.h"

static void read_odd_number(mp_int *number, size_t size) {
  uint8_t bytes[128];
  REQUIRE(fread(bytes, 1, size, stdin) == size);
  bytes[0] |= 128, bytes[size - 1] |= 1;
  REQUIRE(!mp_init(number) && !mp_from_ubin(number, bytes, size));
}

int main(void) {
  mp_int modulus, secrets[2], keys[2];
  read_odd_number(&modulus, 128);
  read_odd_number(&secrets[0], 20);
  read_odd_number(&secrets[1], 20);
  for (int side = 0; side < 2; side++) {
    mp_int *key = &keys[side];
    REQUIRE(!mp_init_u32(key, 5));
    REQUIRE(!mp_exptmod(key, &secrets[!side], &modulus, key));
    REQUIRE(!mp_exptmod(key, &secrets[side], &modulus, key));
  }
  REQUIRE(mp_cmp(&keys[0], &keys[1]) == MP_EQ);
  hash_bytes(keys[0].dp, keys[0].used * sizeof(mp_digit));
  return print_hash();
}
