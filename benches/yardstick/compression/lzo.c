// Compresses the pages of standard input, a few of them hard, and expands them.
#include "lzo/lzo1x.h"
#include "workload.h"

int main(void) {
  static lzo_align_t work[LZO1X_999_MEM_COMPRESS / sizeof(lzo_align_t) + 1];
  uint8_t text[4096], packed[2 * 4096], copy[4096];
  REQUIRE(lzo_init() == LZO_E_OK);
  for (size_t page = 0, size; (size = fread(text, 1, 4096, stdin)); page++) {
    lzo_compress_t compress = page % 16 ? lzo1x_1_compress : lzo1x_999_compress;
    lzo_uint packed_size, copied = sizeof copy;
    REQUIRE(!compress(text, size, packed, &packed_size, work));
    REQUIRE(!lzo1x_decompress_safe(packed, packed_size, copy, &copied, NULL));
    REQUIRE(copied == size && !memcmp(text, copy, size));
    hash_bytes(packed, packed_size);
  }
  return print_hash();
}
