// Compresses standard input at the default level and expands it again.
#include "lzma.h"
#include "workload.h"

int main(void) {
  static uint8_t text[1 << 16], packed[1 << 16], copy[1 << 16];
  size_t size = fread(text, 1, sizeof text, stdin);
  lzma_options_lzma options;
  REQUIRE(!lzma_lzma_preset(&options, LZMA_PRESET_DEFAULT));
  options.dict_size = sizeof text;
  lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN}};
  size_t packed_size = 0, used = 0, copied = 0;
  REQUIRE(!lzma_raw_buffer_encode(filters, NULL, text, size, packed,
                                  &packed_size, sizeof packed));
  REQUIRE(!lzma_raw_buffer_decode(filters, NULL, packed, &used, packed_size,
                                  copy, &copied, sizeof copy));
  REQUIRE(copied == size && !memcmp(text, copy, size));
  hash_bytes(packed, packed_size);
  return print_hash();
}
