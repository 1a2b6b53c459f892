/* Pastes a slanted tag into a picture and finds it. */
#include "apriltag.h"
#include "picture.h"
#include "tag16h5.h"

int main(void) {
  enum { SCALE = 10 };
  int width, height;
  uint8_t *pixels = read_picture(&width, &height);
  apriltag_family_t *family = tag16h5_create();
  image_u8_t *tag = apriltag_to_image(family, 7);
  for (int y = 0; y < SCALE * tag->height; y++)
    for (int x = 0; x < SCALE * tag->width; x++)
      pixels[(40 + y + x / 8) * width + 110 + x - y / 6] =
          tag->buf[y / SCALE * tag->stride + x / SCALE] ? 230 : 25;

  apriltag_detector_t *detector = apriltag_detector_create();
  apriltag_detector_add_family_bits(detector, family, 1);
  image_u8_t image = {width, height, width, pixels};
  zarray_t *found = apriltag_detector_detect(detector, &image);
  REQUIRE(zarray_size(found) > 0);
  for (int i = 0; i < zarray_size(found); i++) {
    apriltag_detection_t *detection;
    zarray_get(found, i, &detection);
    hash_bytes(&detection->id, sizeof detection->id);
    hash_bytes(detection->p, sizeof detection->p);
  }
  return print_hash();
}
