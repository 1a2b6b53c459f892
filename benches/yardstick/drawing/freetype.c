/* Renders the outline of a letter and its border at many sizes and slants. */
#include "workload.h"
#include <ft2build.h>

#include FT_FREETYPE_H
#include FT_OUTLINE_H
#include FT_STROKER_H

enum { SIDE = 64, POINTS = 20 };
static const FT_Vector letter[POINTS] = {
    {10, 5},  {10, 30}, {10, 58}, {18, 58}, {18, 38}, {34, 48}, {50, 38},
    {56, 22}, {46, 4},  {28, 3},  {18, 11}, {18, 5},  {18, 22}, {20, 12},
    {32, 10}, {44, 12}, {46, 23}, {43, 35}, {31, 37}, {19, 34}};
static char tags[POINTS] = {1, 1, 1, 1, 1, 0, 0, 0, 0, 0,
                            1, 1, 1, 0, 1, 0, 1, 0, 1, 0};
static short ends[] = {11, POINTS - 1};

static void render(FT_Library library, FT_Outline *outline, int size) {
  uint8_t pixels[SIDE * SIDE];
  FT_Bitmap bitmap = {size, size, size, pixels, 256, FT_PIXEL_MODE_GRAY};
  memset(pixels, 0, size * size);
  REQUIRE(!FT_Outline_Get_Bitmap(library, outline, &bitmap));
  hash_bytes(pixels, size * size);
}

int main(void) {
  FT_Library library;
  FT_Stroker stroker;
  FT_Outline border;
  REQUIRE(!FT_Init_FreeType(&library) && !FT_Stroker_New(library, &stroker));
  REQUIRE(!FT_Outline_New(library, 1000, 8, &border));
  for (int i = 0; i < 100; i++) {
    int size = 12 + i % 40;
    FT_Vector points[POINTS];
    memcpy(points, letter, sizeof points);
    FT_Outline outline = {2, POINTS, points, tags, ends};
    FT_Outline_Transform(&outline,
                         &(FT_Matrix){size << 16, i << 11, 0, size << 16});
    render(library, &outline, size);
    FT_Stroker_Set(stroker, size * 2, FT_STROKER_LINECAP_ROUND,
                   FT_STROKER_LINEJOIN_ROUND, 0);
    REQUIRE(!FT_Stroker_ParseOutline(stroker, &outline, 0));
    border.n_points = border.n_contours = 0;
    FT_Stroker_Export(stroker, &border);
    render(library, &border, size);
  }
  return print_hash();
}
