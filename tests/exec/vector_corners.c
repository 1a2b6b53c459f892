/* Loops at the edge of what the vectoriser may do. */
#include "guarded.h"
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

/* The last iteration of the inner loop may not be the one that stores. */
NOINLINE static void any_bright(uint8_t *out, const uint8_t *in, int n,
                                int rows) {
  for (int i = 0; i < n; i++) {
    out[i] = 0;
    for (int row = 0; row < rows; row++)
      if (in[i + row * n] > 200)
        out[i] = 255;
  }
}

/* With only empty rows, no byte-sized limit may show in the result. */
NOINLINE static int darkest(const uint8_t *in, const int *widths, int rows) {
  int least = INT_MAX;
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < widths[y]; x++)
      least = in[y * 64 + x] < least ? in[y * 64 + x] : least;
  return least;
}

/* An exclusive or, in a float. */
NOINLINE static float parity(const uint8_t *in, int width, int rows) {
  float sign = 1;
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < width; x++)
      if (in[y * 64 + x] > 127)
        sign = -sign;
  return sign;
}

/* The counter wraps around, so the trip count is not end - start. */
NOINLINE static void ring(float *restrict out, const float *in, uint8_t start,
                          int end) {
  for (uint8_t i = start; i != end; i++)
    *out++ = *in++ * 1.5f + 2;
}

/* After a denormal, two overlapping arrays must both be put back. */
NOINLINE static void update_both(float *a, float *b, int n) {
  for (int i = 0; i < n; i++) {
    a[i] *= 1.5f;
    b[i] += 1;
  }
}

/* An address that the inner loop left behind. */
NOINLINE static void column_and_next(uint8_t *restrict out, const uint8_t *in,
                                     int n, int rows) {
  for (int i = 0; i < n; i++) {
    const uint8_t *at = in + i;
    int sum = 0, row = 0;
    do {
      sum += *at;
      at += n;
    } while (++row < rows);
    out[i] = (uint8_t)(sum + *at * 3);
  }
}

/* Factors of every size: only some suit the 16-bit version of the loop. */
NOINLINE static void amplify(int32_t *out, const int16_t *in, int gain,
                             uint16_t level, int n) {
  for (int i = 0; i < n; i++)
    out[i] =
        (int32_t)((uint32_t)in[i] * (uint32_t)gain + (uint32_t)(in[i] * level));
}

/* The greater of two invariants, the first of which is not a number. */
NOINLINE static void floor_at(float *restrict out, const float *limits,
                              const float *in, int n, int rows) {
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int row = 0; row < rows; row++)
      sum += in[i + row] * fmaxf(limits[0], limits[1]);
    out[i] = sum;
  }
}

/* Four bytes are too few to back up with a whole register. */
NOINLINE static void dim(uint8_t *pixel, float level, unsigned n) {
  for (unsigned i = 0; i < (n & 7); i++)
    pixel[i] = (uint8_t)(pixel[i] * level * level * level);
}

/* Allocated memory may change its type as it is converted in place. */
NOINLINE static void to_floats(float *out, const int *in, float scale, int n) {
  for (int i = 0; i < n; i++)
    out[i] = (float)in[i] * scale * scale;
}

/* Its fields cannot be taken apart, and trying must not take for ever. */
#define SHUFFLE(x) (x ^= x >> 13, x ^= x << 17, x ^= x >> 5)
#define FOUR_TIMES(step) (step, step, step, step)
NOINLINE static void scramble(int32_t *words, int n) {
  for (int i = 0; i < n; i++) {
    uint32_t x = (uint32_t)words[i];
    FOUR_TIMES(FOUR_TIMES(SHUFFLE(x)));
    words[i] = (int32_t)x;
  }
}

static void show(const void *data, size_t bytes) {
  uint32_t hash = 0;
  for (size_t i = 0; i < bytes; i++)
    hash = (hash ^ ((const uint8_t *)data)[i]) * 16777619;
  printf("%08x\n", hash);
}

int main(void) {
  static uint8_t pixels[1000], line[100];
  static int16_t samples[100];
  static int32_t words[100];
  static float floats[1000], more[256];
  static const int no_widths[4];
  volatile int n = 100, rows = 4;
  for (int i = 0; i < 1000; i++)
    pixels[i] = (uint8_t)(i * i * 2654435761u >> 24);
  memcpy(samples, pixels, sizeof samples);

  any_bright(line, pixels, n, rows);
  show(line, sizeof line);
  column_and_next(line, pixels, n, rows);
  show(line, sizeof line);
  const int *volatile widths = no_widths;
  printf("%d %g\n", darkest(pixels, widths, rows), parity(pixels, n / 3, rows));

  for (int distance = -150; distance <= 150; distance += 50) {
    for (int i = 0; i < 1000; i++)
      floats[i] = i == 420 ? 1e-40f : pixels[i];
    update_both(floats + 200, floats + 200 + distance, 4 * n);
    show(floats, sizeof floats);
  }
  ring(more, floats, (uint8_t)(2 * n), n);
  show(more, sizeof more);

  volatile float not_a_number = NAN;
  const float limits[] = {not_a_number, 2};
  floor_at(more, limits, floats, n, rows);
  show(more, sizeof more);
  uint8_t *pixel = memcpy(guarded_buffer(4, GUARDED_END), pixels + 1, 4);
  dim(pixel, (float)rows / 5, (unsigned)rows);
  show(pixel, 4);

  int *numbers = memcpy(guarded_buffer(400, GUARDED_END), pixels, 400);
  float *volatile converted = (float *)numbers;
  to_floats(converted, numbers, 1e-24f * (float)rows, n);
  show(numbers, 400);

  static const int factors[] = {-32769, -32768, -32767, -1,
                                32767,  32768,  65535};
  for (int i = 0; i < 7 * 7; i++) {
    amplify(words, samples, factors[i / 7], (uint16_t)factors[i % 7], n);
    scramble(words, n);
    show(words, sizeof words);
  }
}
