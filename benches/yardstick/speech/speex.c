/* Encodes wideband speech from standard input and decodes it again. */
#include "speex/speex.h"
#include "workload.h"

int main(void) {
  enum { FRAME = 320 };
  const SpeexMode *mode = speex_lib_get_mode(SPEEX_MODEID_WB);
  void *encoder = speex_encoder_init(mode), *decoder = speex_decoder_init(mode);
  SpeexBits bits;
  speex_bits_init(&bits);
  for (short samples[FRAME]; fread(samples, sizeof samples, 1, stdin);) {
    char packet[200];
    speex_bits_reset(&bits);
    speex_encode_int(encoder, samples, &bits);
    int size = speex_bits_write(&bits, packet, sizeof packet);
    speex_bits_read_from(&bits, packet, size);
    REQUIRE(speex_decode_int(decoder, &bits, samples) == 0);
    hash_bytes(packet, size);
    hash_bytes(samples, sizeof samples);
  }
  return print_hash();
}
