/* Reads a PGM picture from standard input. */
#ifndef PICTURE_H
#define PICTURE_H

#include "workload.h"

static inline uint8_t *read_picture(int *width, int *height) {
  REQUIRE(scanf("P5 %d %d 255%*c", width, height) == 2);
  uint8_t *pixels = malloc(*width * *height);
  REQUIRE(pixels && fread(pixels, *width * *height, 1, stdin));
  return pixels;
}

#endif
