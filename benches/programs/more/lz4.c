/* Packs text into checksummed frames, mostly at the fast level, and expands
 * each frame twice. */
#include "lz4frame.h"
#include "workload.h"

enum { SIZE = 192 << 10, READS = 2 };

static char plain[SIZE], packed[2 * SIZE], unpacked[SIZE];

static void expand(size_t packed_size) {
  LZ4F_dctx *context;
  size_t size = sizeof unpacked;
  REQUIRE(LZ4F_createDecompressionContext(&context, LZ4F_VERSION) == 0);
  REQUIRE(LZ4F_decompress(context, unpacked, &size, packed, &packed_size,
                          NULL) == 0);
  REQUIRE(size == SIZE);
  LZ4F_freeDecompressionContext(context);
}

int main(void) {
  make_text(plain, SIZE);
  static const int levels[] = {-4, 0, 1, 4};
  for (int i = 0; i < 4; i++) {
    LZ4F_preferences_t preferences = {.frameInfo.contentChecksumFlag =
                                          LZ4F_contentChecksumEnabled,
                                      .compressionLevel = levels[i]};
    size_t size =
        LZ4F_compressFrame(packed, sizeof packed, plain, SIZE, &preferences);
    REQUIRE(!LZ4F_isError(size));
    for (int read = 0; read < READS; read++)
      expand(size);
    REQUIRE(memcmp(plain, unpacked, SIZE) == 0);
    hash_bytes(packed, size);
  }
  return print_hash();
}
