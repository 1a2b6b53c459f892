/* Pastes an EAN-8 bar code into a picture and scans for it. */
#include "zbar.h"
#include "picture.h"

int main(void) {
  static const char bars[] = "0000000000101"
                             "0001011010111101111010110111"
                             "01010"
                             "1001110111001010001001011100"
                             "1010000000000";
  int width, height;
  uint8_t *pixels = read_picture(&width, &height);
  for (int y = 50; y < 110; y++)
    for (int x = 0; x < 2 * (sizeof bars - 1); x++)
      pixels[y * width + 30 + x + y / 8] = bars[x / 2] == '1' ? 30 : 220;

  zbar_image_t *image = zbar_image_create();
  zbar_image_set_format(image, zbar_fourcc('Y', '8', '0', '0'));
  zbar_image_set_size(image, width, height);
  zbar_image_set_data(image, pixels, width * height, NULL);
  REQUIRE(zbar_scan_image(zbar_image_scanner_create(), image) > 0);
  for (const zbar_symbol_t *symbol = zbar_image_first_symbol(image); symbol;
       symbol = zbar_symbol_next(symbol))
    printf("%s %d\n", zbar_symbol_get_data(symbol),
           zbar_symbol_get_quality(symbol));
}
