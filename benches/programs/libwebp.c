/* Encodes an image with loss and a corner of it without, and decodes both. */
#include "src/webp/decode.h"
#include "src/webp/encode.h"
#include "workload.h"

enum { WIDTH = 320, HEIGHT = 240, CORNER = 64, QUALITY = 75, VIEWS = 3 };

static uint8_t image[HEIGHT][WIDTH][3];

/* An image is viewed more often than it is made. */
static void decode(uint8_t *file, size_t size) {
  REQUIRE(size > 0);
  hash_bytes(file, size);
  for (int view = 0; view < VIEWS; view++) {
    int width, height;
    uint8_t *pixels = WebPDecodeRGBA(file, size, &width, &height);
    REQUIRE(pixels);
    if (view == 0)
      hash_bytes(pixels, 4 * width * height);
    WebPFree(pixels);
  }
  WebPFree(file);
}

int main(void) {
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++)
      for (int channel = 0; channel < 3; channel++)
        image[y][x][channel] = scene(x, y, channel, 0);

  uint8_t *file;
  size_t size =
      WebPEncodeRGB((uint8_t *)image, WIDTH, HEIGHT, 3 * WIDTH, QUALITY, &file);
  decode(file, size);
  size =
      WebPEncodeLosslessRGB((uint8_t *)image, CORNER, CORNER, 3 * WIDTH, &file);
  decode(file, size);
  return print_hash();
}
