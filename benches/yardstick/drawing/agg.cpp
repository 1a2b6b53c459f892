// Fills and strokes translucent curves. The library is mostly templates.
#include "agg_conv_curve.h"
#include "agg_conv_stroke.h"
#include "agg_path_storage.h"
#include "agg_pixfmt_rgba.h"
#include "agg_rasterizer_scanline_aa.h"
#include "agg_renderer_scanline.h"
#include "agg_scanline_u.h"
#include <cstdint>
#include <cstdio>

#include "agg_curves.cpp"
#include "agg_vcgen_stroke.cpp"

static unsigned next_random() {
  static uint32_t state = 1;
  return (state = state * 1664525u + 1013904223u) >> 8;
}

int main() {
  constexpr int width = 320, height = 240;
  static uint8_t pixels[4 * width * height];
  agg::rendering_buffer buffer(pixels, width, height, 4 * width);
  agg::pixfmt_rgba32 format(buffer);
  agg::renderer_base<agg::pixfmt_rgba32> canvas(format);
  agg::rasterizer_scanline_aa<> rasterizer;
  agg::scanline_u8 scanline;
  auto paint = [&](auto &shape, agg::rgba8 colour) {
    rasterizer.reset();
    rasterizer.add_path(shape);
    agg::render_scanlines_aa_solid(rasterizer, scanline, canvas, colour);
  };
  canvas.clear(agg::rgba8(255, 255, 255));
  for (int i = 0; i < 16; i++) {
    double x[7], y[7];
    for (int point = 0; point < 7; point++)
      x[point] = next_random() % width, y[point] = next_random() % height;
    agg::path_storage path;
    path.move_to(x[0], y[0]);
    path.curve4(x[1], y[1], x[2], y[2], x[3], y[3]);
    path.curve4(x[4], y[4], x[5], y[5], x[6], y[6]);
    path.close_polygon();
    agg::conv_curve<agg::path_storage> curve(path);
    agg::conv_stroke<decltype(curve)> stroke(curve);
    stroke.width(2.5);
    paint(curve, agg::rgba8(10 * i, 200 - 7 * i, 90, 128));
    paint(stroke, agg::rgba8(0, 0, 5 * i));
  }
  fwrite(pixels, sizeof pixels, 1, stdout);
}
