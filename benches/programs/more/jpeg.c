/* Encodes a picture as baseline JPEG at two qualities, and decodes each twice.
 */
#include "workload.h"

#include "jpeglib.h"

enum { WIDTH = 320, HEIGHT = 240, CHANNELS = 3, READS = 2 };

static JSAMPLE picture[HEIGHT][WIDTH * CHANNELS];
static struct jpeg_error_mgr errors;

static void encode(int quality, unsigned char **file, unsigned long *size) {
  struct jpeg_compress_struct encoder = {.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&encoder);
  jpeg_mem_dest(&encoder, file, size);
  encoder.image_width = WIDTH;
  encoder.image_height = HEIGHT;
  encoder.input_components = CHANNELS;
  encoder.in_color_space = JCS_RGB;
  jpeg_c_set_int_param(&encoder, JINT_COMPRESS_PROFILE, JCP_FASTEST);
  jpeg_set_defaults(&encoder);
  jpeg_set_quality(&encoder, quality, TRUE);
  jpeg_start_compress(&encoder, TRUE);
  for (int y = 0; y < HEIGHT; y++)
    jpeg_write_scanlines(&encoder, &(JSAMPROW){picture[y]}, 1);
  jpeg_finish_compress(&encoder);
  jpeg_destroy_compress(&encoder);
}

static void decode(const unsigned char *file, unsigned long size) {
  struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors)};
  jpeg_create_decompress(&decoder);
  jpeg_mem_src(&decoder, file, size);
  REQUIRE(jpeg_read_header(&decoder, TRUE) == JPEG_HEADER_OK);
  jpeg_start_decompress(&decoder);
  for (int y = 0; y < HEIGHT; y++) {
    JSAMPLE row[WIDTH * CHANNELS];
    REQUIRE(jpeg_read_scanlines(&decoder, &(JSAMPROW){row}, 1) == 1);
    hash_bytes(row, sizeof row);
  }
  jpeg_finish_decompress(&decoder);
  jpeg_destroy_decompress(&decoder);
}

int main(void) {
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++)
      for (int channel = 0; channel < CHANNELS; channel++)
        picture[y][x * CHANNELS + channel] = scene(x, y, channel, 0);

  for (int quality = 75; quality <= 90; quality += 15) {
    unsigned char *file = NULL;
    unsigned long size = 0;
    encode(quality, &file, &size);
    hash_bytes(file, size);
    for (int read = 0; read < READS; read++)
      decode(file, size);
    free(file);
  }
  return print_hash();
}
