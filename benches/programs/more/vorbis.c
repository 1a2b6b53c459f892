/* Encodes stereo music, and decodes each packet as it comes. */
#include "vorbis/vorbisenc.h"
#include "workload.h"

enum { CHANNELS = 2, RATE = 44100, BLOCKS = 20, LENGTH = 1024, HEADERS = 3 };

struct codec {
  vorbis_info info;
  vorbis_comment comment;
  vorbis_dsp_state state;
  vorbis_block block;
};

static struct codec encoder, decoder;

static void start(void) {
  vorbis_info_init(&encoder.info);
  REQUIRE(!vorbis_encode_init_vbr(&encoder.info, CHANNELS, RATE, 0.4f));
  REQUIRE(!vorbis_analysis_init(&encoder.state, &encoder.info));
  vorbis_block_init(&encoder.state, &encoder.block);
  ogg_packet headers[HEADERS];
  vorbis_analysis_headerout(&encoder.state, &encoder.comment, &headers[0],
                            &headers[1], &headers[2]);

  vorbis_info_init(&decoder.info);
  for (int i = 0; i < HEADERS; i++)
    REQUIRE(!vorbis_synthesis_headerin(&decoder.info, &decoder.comment,
                                       &headers[i]));
  REQUIRE(!vorbis_synthesis_init(&decoder.state, &decoder.info));
  vorbis_block_init(&decoder.state, &decoder.block);
}

static void decode(ogg_packet *packet) {
  hash_bytes(packet->packet, packet->bytes);
  REQUIRE(!vorbis_synthesis(&decoder.block, packet));
  vorbis_synthesis_blockin(&decoder.state, &decoder.block);
  float **channels;
  int length = vorbis_synthesis_pcmout(&decoder.state, &channels);
  for (int channel = 0; length && channel < CHANNELS; channel++)
    hash_bytes(channels[channel], length * sizeof(float));
  vorbis_synthesis_read(&decoder.state, length);
}

int main(void) {
  start();
  for (int time = 0; time < BLOCKS * LENGTH;) {
    float **channels = vorbis_analysis_buffer(&encoder.state, LENGTH);
    for (int i = 0; i < LENGTH; i++, time++) {
      int left = sound(time);
      channels[0][i] = left * 0x1p-15f;
      channels[1][i] = (left / 2 + triangle(90 * time, 1024)) * 0x1p-15f;
    }
    vorbis_analysis_wrote(&encoder.state, LENGTH);
    while (vorbis_analysis_blockout(&encoder.state, &encoder.block) == 1) {
      ogg_packet packet;
      REQUIRE(!vorbis_analysis(&encoder.block, &packet));
      decode(&packet);
    }
  }
  return print_hash();
}
