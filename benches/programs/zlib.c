/* Compresses text and an image at three levels, and expands them again. */
#include "zlib.h"
#include "workload.h"

enum { TEXT = 192 << 10, SIDE = 256, SIZE = TEXT + SIDE * SIDE };

static Bytef plain[SIZE], packed[2 * SIZE], unpacked[SIZE];

int main(void) {
  make_text((char *)plain, TEXT);
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++)
      plain[TEXT + y * SIDE + x] = scene(x, y, 0, 0);

  static const int levels[] = {1, 6, 9};
  for (int i = 0; i < 3; i++) {
    uLongf packed_size = sizeof packed, size = sizeof unpacked;
    REQUIRE(compress2(packed, &packed_size, plain, SIZE, levels[i]) == Z_OK);
    REQUIRE(uncompress(unpacked, &size, packed, packed_size) == Z_OK);
    REQUIRE(size == SIZE && memcmp(plain, unpacked, SIZE) == 0);
    uLong crc = crc32(0, unpacked, SIZE);
    hash_bytes(&crc, sizeof crc);
    hash_bytes(packed, packed_size);
  }
  return print_hash();
}
