# Encrypts records with AES-GCM, decrypts them and hashes them with SHA-256.
- name: mbedtls
  package: {registry: debian, name: mbedtls, version: 2.28.3}
  sources: [library/aes.c, "library/cipher*.c", library/constant_time.c, library/gcm.c, library/platform_util.c,
            library/sha256.c]
  includes: [include]
  flags: [-DMBEDTLS_CONFIG_FILE=<chosen.h>]
  headers:
    chosen.h: |
      #define MBEDTLS_AES_C
      #define MBEDTLS_CIPHER_C
      #define MBEDTLS_GCM_C
      #define MBEDTLS_SHA256_C
  inputs: {"-": make text 49152}

# Agrees on a key by Diffie-Hellman, modulo a number of 1024 bits.
- name: tommath
  package: {registry: debian, name: libtommath, version: 1.2.0}
  sources: [pre_gen/mpi.c]
  inputs: {"-": make text 168}

# Agrees on a key by X25519, then seals and opens packets with ChaCha20-Poly1305.
- name: sodium
  package: {registry: debian, name: libsodium, version: 1.0.18}
  folder: src/libsodium
  sources:
    - crypto_aead/chacha20poly1305/sodium/aead_chacha20poly1305.c
    - crypto_core/ed25519/ref10/ed25519_ref10.c
    - crypto_onetimeauth/poly1305/donna/poly1305_donna.c
    - crypto_onetimeauth/poly1305/onetimeauth_poly1305.c
    - crypto_scalarmult/curve25519/ref10/x25519_ref10.c
    - crypto_scalarmult/curve25519/scalarmult_curve25519.c
    - crypto_stream/chacha20/ref/chacha20_ref.c
    - crypto_stream/chacha20/stream_chacha20.c
    - crypto_verify/sodium/verify.c
    - randombytes/randombytes.c
    - randombytes/sysrandom/randombytes_sysrandom.c
    - sodium/utils.c
  includes: [include/sodium]
  flags: [-DCONFIGURED=1, -DNATIVE_LITTLE_ENDIAN, -DHAVE_EXPLICIT_BZERO, -D_GNU_SOURCE]
  inputs: {"-": make text 140000}

# Hashes a password with Argon2id.
- name: argon2
  package: {registry: debian, name: argon2, version: 0~20171227}
  sources: [src/argon2.c, src/blake2/blake2b.c, src/core.c, src/encoding.c, src/ref.c, src/run.c]
  includes: [include]
  flags: [-DARGON2_NO_THREADS]
  args: [yardstick, -id, -t, "2", -m, "9", -e]
  inputs: {"-": make text 24}
