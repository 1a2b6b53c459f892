/* Encodes a short QCIF clip with the "veryfast" preset. */
#include "workload.h"

#include "x264.h"

enum { WIDTH = 176, HEIGHT = 144, FRAMES = 8 };

static void encode(x264_t *encoder, x264_picture_t *picture) {
  x264_nal_t *units;
  x264_picture_t encoded;
  int count;
  int size = x264_encoder_encode(encoder, &units, &count, picture, &encoded);
  REQUIRE(size >= 0);
  if (size > 0)
    hash_bytes(units->p_payload, size);
}

int main(void) {
  x264_param_t settings;
  REQUIRE(x264_param_default_preset(&settings, "veryfast", NULL) == 0);
  settings.i_width = WIDTH;
  settings.i_height = HEIGHT;
  settings.i_csp = X264_CSP_I420;
  settings.i_log_level = X264_LOG_ERROR;
  x264_t *encoder = x264_encoder_open(&settings);
  x264_picture_t picture;
  REQUIRE(encoder &&
          x264_picture_alloc(&picture, X264_CSP_I420, WIDTH, HEIGHT) == 0);

  for (int frame = 0; frame < FRAMES; frame++) {
    for (int plane = 0; plane < 3; plane++) {
      int shift = plane > 0;
      for (int y = 0; y < HEIGHT >> shift; y++)
        for (int x = 0; x < WIDTH >> shift; x++)
          picture.img.plane[plane][y * picture.img.i_stride[plane] + x] =
              scene(x << shift, y << shift, plane, frame);
    }
    picture.i_pts = frame;
    encode(encoder, &picture);
  }
  while (x264_encoder_delayed_frames(encoder))
    encode(encoder, NULL);
  x264_encoder_close(encoder);
  x264_picture_clean(&picture);
  return print_hash();
}
