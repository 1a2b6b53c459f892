/* Encodes QCIF video from standard input as MPEG-4. */
#include "xvid.h"
#include "workload.h"

int main(void) {
  enum { WIDTH = 176, HEIGHT = 144 };
  static uint8_t picture[WIDTH * HEIGHT * 3 / 2], packed[1 << 17];
  xvid_gbl_init_t init = {.version = XVID_VERSION};
  REQUIRE(xvid_global(NULL, XVID_GBL_INIT, &init, NULL) == 0);
  xvid_enc_create_t encoder = {.version = XVID_VERSION,
                               .width = WIDTH,
                               .height = HEIGHT,
                               .fincr = 1,
                               .fbase = 25,
                               .max_key_interval = 250};
  REQUIRE(xvid_encore(NULL, XVID_ENC_CREATE, &encoder, NULL) == 0);
  while (fread(picture, sizeof picture, 1, stdin)) {
    xvid_enc_frame_t frame = {.version = XVID_VERSION,
                              .vop_flags = XVID_VOP_HALFPEL | XVID_VOP_INTER4V,
                              .motion = XVID_ME_ADVANCEDDIAMOND16 |
                                        XVID_ME_HALFPELREFINE16,
                              .input = {XVID_CSP_I420, {picture}, {WIDTH}},
                              .quant = 5,
                              .bitstream = packed,
                              .length = sizeof packed};
    int size = xvid_encore(encoder.handle, XVID_ENC_ENCODE, &frame, NULL);
    REQUIRE(size > 0);
    hash_bytes(packed, size);
  }
  return print_hash();
}
