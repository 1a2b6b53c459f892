// Conditions on even data, where a scalar loop's branches are foreseen, and
// tests on counters that do not mark a narrow edge.

#include "lengths.h"

LOOP void loop_sprite(uint32_t *out, const uint32_t *in, int n) {
  for (int i = 0; i < n; i++) {
    const uint32_t rest = 256 - (in[i] >> 24);
    if (rest == 1)
      out[i] = in[i];
    else if (rest != 256)
      out[i] = in[i] + ((out[i] & 0xff00ff) * rest >> 8 & 0xff00ff) +
               ((out[i] >> 8 & 0xff00ff) * rest & 0xff00ff00);
  }
}

LOOP void loop_glyph(uint8_t *rgb, const uint8_t *cover, int ink, int n) {
  for (int i = 0; i < n; i++, rgb += 3)
    if (cover[i])
      for (int c = 0; c < 3; c++)
        rgb[c] += (ink - rgb[c]) * cover[i] >> 8;
}

LOOP void loop_dequantise(int16_t *out, const int16_t *in, const int16_t *steps,
                          int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] == 0
                 ? 0
                 : in[i] * steps[i] + (in[i] > 0 ? steps[i] : -steps[i]) / 2;
}

LOOP void loop_mostly_stored(uint32_t *out, const uint8_t *in, int n) {
  for (int i = 0; i < n; i++)
    if (in[i] > 4)
      out[i] = in[i] * 5;
}

LOOP void loop_adapt(uint16_t *odds, int symbol, int n) {
  for (int i = 0; i < n; i++)
    if (i < symbol)
      odds[i] -= odds[i] >> 5;
    else
      odds[i] += (32768 - odds[i]) >> 5;
}

LOOP void loop_wide_edges(int16_t *out, const int16_t *in, int reach, int n) {
  for (int i = 0; i < n; i++)
    out[i] =
        (i >= reach ? in[i - reach] : 0) + (i + reach < n ? in[i + reach] : 0);
}

uint32_t sprite[ROOM], screen[ROOM];
uint8_t cover[ROOM], noise[ROOM], rgb[3 * ROOM];
int16_t sparse[ROOM], steps[ROOM], samples[ROOM];
uint16_t odds[ROOM];

static void prepare(void) {
  for (int i = 0; i < ROOM; i++) {
    noise[i] = steps[i] = random_below(256);
    sprite[i] = (i % 90 < 40 ? 0 : i % 90 < 42 ? noise[i] : 255u) << 24 | i;
    cover[i] = i % 200 > 180 ? noise[i] : 0;
    sparse[i] = noise[i] < 16 ? noise[i] - 8 : 0;
  }
}

static uint32_t call_all(int at, int length) {
  loop_sprite(screen + at, sprite + at, length);
  loop_glyph(rgb, cover + at, at % 256, length);
  loop_dequantise(samples, sparse + at, steps, length);
  loop_mostly_stored(screen, noise + at, length);
  loop_adapt(odds, at % (length + 1), length);
  loop_wide_edges(samples + PLACES, steps + at, length / 4, length);
  return screen[at] + rgb[at] + samples[at] + samples[PLACES] + odds[at];
}
