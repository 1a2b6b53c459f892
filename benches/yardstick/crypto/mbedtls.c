// Protects standard input in records, as TLS does, and checks what arrives.
#include "mbedtls/gcm.h"
#include "mbedtls/sha256.h"
#include "workload.h"

int main(void) {
  uint8_t plain[4096], sealed[4096], key[32] = {1}, nonce[12] = {0}, tag[16];
  mbedtls_gcm_context gcm;
  mbedtls_gcm_init(&gcm);
  REQUIRE(!mbedtls_gcm_setkey(&gcm, MBEDTLS_CIPHER_ID_AES, key, 128));
  for (size_t size; (size = fread(plain, 1, sizeof plain, stdin)); nonce[0]++) {
    REQUIRE(!mbedtls_gcm_crypt_and_tag(&gcm, MBEDTLS_GCM_ENCRYPT, size, nonce,
                                       12, NULL, 0, plain, sealed, 16, tag));
    REQUIRE(!mbedtls_gcm_auth_decrypt(&gcm, size, nonce, 12, NULL, 0, tag, 16,
                                      sealed, plain));
    uint8_t digest[32];
    REQUIRE(!mbedtls_sha256_ret(plain, size, digest, 0));
    hash_bytes(tag, sizeof tag);
    hash_bytes(digest, sizeof digest);
  }
  return print_hash();
}
