/* Encodes a PPM picture from standard input as lossy JPEG 2000. */
#include "openjpeg.h"
#include "workload.h"

int main(void) {
  unsigned width, height;
  REQUIRE(scanf("P6 %u %u 255%*c", &width, &height) == 2);
  uint8_t *pixels = malloc(3 * width * height);
  REQUIRE(pixels && fread(pixels, 3 * width, height, stdin) == height);
  opj_image_cmptparm_t plane = {
      .dx = 1, .dy = 1, .w = width, .h = height, .prec = 8};
  opj_image_cmptparm_t planes[] = {plane, plane, plane};
  opj_image_t *image = opj_image_create(3, planes, OPJ_CLRSPC_SRGB);
  REQUIRE(image);
  image->x1 = width, image->y1 = height;
  for (unsigned i = 0; i < width * height; i++)
    for (int channel = 0; channel < 3; channel++)
      image->comps[channel].data[i] = pixels[3 * i + channel];

  opj_cparameters_t settings;
  opj_set_default_encoder_parameters(&settings);
  settings.irreversible = settings.tcp_mct = 1;
  settings.tcp_numlayers = settings.cp_disto_alloc = 1;
  settings.tcp_rates[0] = 10;
  opj_codec_t *codec = opj_create_compress(OPJ_CODEC_J2K);
  opj_stream_t *out = opj_stream_create_default_file_stream("out.j2k", 0);
  REQUIRE(out && opj_setup_encoder(codec, &settings, image));
  REQUIRE(opj_start_compress(codec, image, out) && opj_encode(codec, out));
  REQUIRE(opj_end_compress(codec, out));
  opj_stream_destroy(out);
}
