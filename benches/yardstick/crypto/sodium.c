// Sends standard input through an encrypted tunnel, packet by packet.
#include "crypto_aead_chacha20poly1305.h"
#include "crypto_scalarmult_curve25519.h"
#include "workload.h"

// This stands for sodium/core.c, which would bring in the whole library.
void sodium_misuse(void) { abort(); }

int main(void) {
  uint8_t secrets[2][32] = {{1, 2, 3}, {4, 5, 6}}, publics[2][32], keys[2][32];
  for (int i = 0; i < 2; i++)
    REQUIRE(!crypto_scalarmult_curve25519_base(publics[i], secrets[i]));
  for (int i = 0; i < 2; i++)
    REQUIRE(!crypto_scalarmult_curve25519(keys[i], secrets[i], publics[!i]));
  uint8_t plain[1400], sealed[1400 + 16], nonce[12] = {0};
  for (size_t size; (size = fread(plain, 1, sizeof plain, stdin)); nonce[0]++) {
    REQUIRE(!crypto_aead_chacha20poly1305_ietf_encrypt(
        sealed, NULL, plain, size, NULL, 0, NULL, nonce, keys[0]));
    REQUIRE(!crypto_aead_chacha20poly1305_ietf_decrypt(
        plain, NULL, NULL, sealed, size + 16, NULL, 0, nonce, keys[1]));
    hash_bytes(sealed + size, 16);
  }
  return print_hash();
}
