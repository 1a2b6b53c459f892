/* Packs stereo sound from standard input in WavPack's high mode. */
#include "wavpack.h"
#include "workload.h"

static int write_block(void *file, void *block, int32_t size) {
  hash_bytes(block, size);
  return 1;
}

int main(void) {
  enum { FRAMES = 4096 };
  static int16_t samples[2 * FRAMES];
  static int32_t wide[2 * FRAMES];
  WavpackConfig config = {.bytes_per_sample = 2,
                          .bits_per_sample = 16,
                          .num_channels = 2,
                          .channel_mask = 3,
                          .sample_rate = 44100,
                          .flags = CONFIG_HIGH_FLAG};
  WavpackContext *packer = WavpackOpenFileOutput(write_block, stdout, NULL);
  REQUIRE(packer && WavpackSetConfiguration64(packer, &config, -1, NULL));
  REQUIRE(WavpackPackInit(packer));
  for (int count; (count = fread(samples, 4, FRAMES, stdin));) {
    for (int i = 0; i < 2 * count; i++)
      wide[i] = samples[i];
    REQUIRE(WavpackPackSamples(packer, wide, count));
  }
  REQUIRE(WavpackFlushSamples(packer));
  return print_hash();
}
