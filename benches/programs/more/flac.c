/* Encodes 16-bit stereo at the default level and at the highest, and decodes
 * it. */
#include "FLAC/stream_decoder.h"
#include "FLAC/stream_encoder.h"
#include "workload.h"

enum { CHANNELS = 2, LONGEST = 12 * 4096 };

static FLAC__int32 samples[LONGEST * CHANNELS];
static FLAC__byte stream[sizeof samples];
static size_t written, consumed, decoded;

static FLAC__StreamEncoderWriteStatus
write_bytes(const FLAC__StreamEncoder *encoder, const FLAC__byte *bytes,
            size_t size, uint32_t length, uint32_t frame, void *unused) {
  memcpy(stream + written, bytes, size);
  written += size;
  return FLAC__STREAM_ENCODER_WRITE_STATUS_OK;
}

static FLAC__StreamDecoderReadStatus
read_bytes(const FLAC__StreamDecoder *decoder, FLAC__byte *bytes, size_t *size,
           void *unused) {
  if (*size > written - consumed)
    *size = written - consumed;
  memcpy(bytes, stream + consumed, *size);
  consumed += *size;
  return *size ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE
               : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
}

static FLAC__StreamDecoderWriteStatus
check_frame(const FLAC__StreamDecoder *decoder, const FLAC__Frame *frame,
            const FLAC__int32 *const channels[], void *unused) {
  for (uint32_t i = 0; i < frame->header.blocksize; i++)
    for (int channel = 0; channel < CHANNELS; channel++)
      REQUIRE(channels[channel][i] == samples[decoded++]);
  return FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
}

static void on_error(const FLAC__StreamDecoder *decoder,
                     FLAC__StreamDecoderErrorStatus status, void *unused) {
  REQUIRE(!"a valid stream");
}

static void round_trip(int level, size_t length) {
  written = consumed = decoded = 0;
  FLAC__StreamEncoder *encoder = FLAC__stream_encoder_new();
  FLAC__stream_encoder_set_compression_level(encoder, level);
  REQUIRE(!FLAC__stream_encoder_init_stream(encoder, write_bytes, NULL, NULL,
                                            NULL, NULL));
  REQUIRE(FLAC__stream_encoder_process_interleaved(encoder, samples, length));
  REQUIRE(FLAC__stream_encoder_finish(encoder));
  FLAC__stream_encoder_delete(encoder);
  hash_bytes(stream, written);

  FLAC__StreamDecoder *decoder = FLAC__stream_decoder_new();
  REQUIRE(!FLAC__stream_decoder_init_stream(decoder, read_bytes, NULL, NULL,
                                            NULL, NULL, check_frame, NULL,
                                            on_error, NULL));
  REQUIRE(FLAC__stream_decoder_process_until_end_of_stream(decoder));
  REQUIRE(decoded == length * CHANNELS);
  FLAC__stream_decoder_delete(decoder);
}

int main(void) {
  for (int i = 0; i < LONGEST; i++) {
    int left = sound(i);
    samples[CHANNELS * i] = left;
    samples[CHANNELS * i + 1] = left / 2 + triangle(90 * i, 1024);
  }
  round_trip(5, LONGEST);
  round_trip(8, LONGEST / 4);
  return print_hash();
}
