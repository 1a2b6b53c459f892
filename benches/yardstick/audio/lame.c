/* Encodes stereo sound from standard input as MP3 at 128 kbit/s. */
#include "lame.h"
#include "workload.h"

int main(void) {
  enum { FRAMES = 1152 };
  static short samples[2 * FRAMES];
  static unsigned char packed[16384];
  lame_t lame = lame_init();
  REQUIRE(lame);
  lame_set_brate(lame, 128);
  lame_set_bWriteVbrTag(lame, 0);
  REQUIRE(lame_init_params(lame) == 0);
  for (int count; (count = fread(samples, 4, FRAMES, stdin));) {
    int size = lame_encode_buffer_interleaved(lame, samples, count, packed,
                                              sizeof packed);
    REQUIRE(size >= 0);
    hash_bytes(packed, size);
  }
  int size = lame_encode_flush(lame, packed, sizeof packed);
  REQUIRE(size > 0);
  hash_bytes(packed, size);
  return print_hash();
}
