/* Encodes and decodes wide-band speech (SILK) and stereo music (CELT). */
#include "opus.h"
#include "workload.h"

enum {
  FRAMES = 15,
  FRAMES_PER_SECOND = 50,
  MOST_SAMPLES = 2 * 960,
  MOST_BYTES = 1500
};

static void round_trip(int rate, int channels, int application, int bit_rate) {
  OpusEncoder *encoder = opus_encoder_create(rate, channels, application, NULL);
  OpusDecoder *decoder = opus_decoder_create(rate, channels, NULL);
  REQUIRE(encoder && decoder);
  opus_encoder_ctl(encoder, OPUS_SET_BITRATE(bit_rate));
  int length = rate / FRAMES_PER_SECOND;
  for (int frame = 0; frame < FRAMES; frame++) {
    opus_int16 samples[MOST_SAMPLES];
    unsigned char packet[MOST_BYTES];
    for (int i = 0; i < length * channels; i++)
      samples[i] = sound(frame * length + i / channels) >> i % channels;
    int size = opus_encode(encoder, samples, length, packet, sizeof packet);
    REQUIRE(size > 0);
    REQUIRE(opus_decode(decoder, packet, size, samples, length, 0) == length);
    hash_bytes(packet, size);
    hash_bytes(samples, length * channels * sizeof *samples);
  }
  opus_encoder_destroy(encoder);
  opus_decoder_destroy(decoder);
}

int main(void) {
  round_trip(16000, 1, OPUS_APPLICATION_VOIP, 20000);
  round_trip(48000, 2, OPUS_APPLICATION_AUDIO, 96000);
  return print_hash();
}
