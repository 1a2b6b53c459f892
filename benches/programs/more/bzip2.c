/* Compresses text and an image, and expands them again. */
#include "bzlib.h"
#include "workload.h"

enum { TEXT = 96 << 10, SIDE = 160, SIZE = TEXT + SIDE * SIDE, LEVEL = 9 };

static char plain[SIZE], packed[2 * SIZE], unpacked[SIZE];

int main(void) {
  make_text(plain, TEXT);
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++)
      plain[TEXT + y * SIDE + x] = (char)scene(x, y, 0, 0);

  unsigned packed_size = sizeof packed, size = sizeof unpacked;
  REQUIRE(BZ2_bzBuffToBuffCompress(packed, &packed_size, plain, SIZE, LEVEL, 0,
                                   0) == BZ_OK);
  REQUIRE(BZ2_bzBuffToBuffDecompress(unpacked, &size, packed, packed_size, 0,
                                     0) == BZ_OK);
  REQUIRE(size == SIZE && memcmp(plain, unpacked, SIZE) == 0);
  hash_bytes(packed, packed_size);
  return print_hash();
}
