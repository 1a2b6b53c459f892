/* Compresses and expands as many kilobytes of text as the argument says. */
#include "zlib.h"
#include "workload.h"

int main(int count, char **arguments) {
  uLong size = (uLong)atol(arguments[1]) << 10;
  Bytef *plain = malloc(size), *packed = malloc(compressBound(size));
  make_text((char *)plain, size);
  for (int level = 1; level <= 6; level += 5) {
    uLongf packed_size = compressBound(size), unpacked_size = size;
    REQUIRE(compress2(packed, &packed_size, plain, size, level) == Z_OK);
    REQUIRE(uncompress(plain, &unpacked_size, packed, packed_size) == Z_OK);
    uLong crc = crc32(0, plain, size);
    hash_bytes(&crc, sizeof crc);
    hash_bytes(packed, packed_size);
  }
  return print_hash();
}
