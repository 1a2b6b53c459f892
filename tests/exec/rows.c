/* Small blocks whose rows lie far apart: transforms and filters across rows. */
#include "guarded.h"
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) static void

#define TRANSFORM(name, In, Out, width)                                        \
  KERNEL name(Out *restrict out, const In *restrict in, int step) {            \
    int rows[4][4];                                                            \
    for (int i = 0; i < 4; i++, in += step) {                                  \
      int a = in[0] + in[width - 1], b = in[1] + in[width - 2];                \
      int c = in[0] - in[width - 1], d = in[1] * 17 - in[width / 2];           \
      rows[i][0] = a + b, rows[i][1] = 2 * c + d;                              \
      rows[i][2] = a - b, rows[i][3] = c - 2 * d;                              \
    }                                                                          \
    for (int i = 0; i < 4; i++, out += step) {                                 \
      int a = rows[0][i] + rows[3][i], b = rows[1][i] + rows[2][i];            \
      int c = rows[0][i] - rows[3][i], d = rows[1][i] - rows[2][i];            \
      out[0] = (a + b) * 7 >> 2, out[1] = (2 * c + d) * -15 >> 3;              \
      out[2] = (a - b) * 257 >> 4, out[3] = abs(c - 2 * d);                    \
    }                                                                          \
  }

#define ACROSS(name, In, Out, width)                                           \
  KERNEL name(Out *restrict out, const In *restrict in, int step, int count) { \
    for (int i = 0; i < count; i++, in += step, out += step) {                 \
      int sum = 0;                                                             \
      for (int k = 0; k < width; k++)                                          \
        sum += (in[k] >> k % 3) * (k - 2);                                     \
      out[0] = sum >> 3, out[1] = abs(in[0] - in[width - 1]);                  \
    }                                                                          \
  }

#define TRY(name, In, Out, width, written, rows, ...)                          \
  for (int step = -23; step <= 23; step += 46) {                               \
    const int span = (rows - 1) * abs(step), last = step < 0 ? span : 0;       \
    In *in = guarded_buffer((span + width) * sizeof(In), step < 0);            \
    Out *out = guarded_buffer((span + written) * sizeof(Out), step < 0);       \
    unsigned hash = 0;                                                         \
    for (int i = 0; i < span + width; i++)                                     \
      in[i] = (int)((i + 1) * 0x9e3779b1u) >> 14;                              \
    name(out + last, in + last, step __VA_OPT__(, ) __VA_ARGS__);              \
    for (int i = 0; i < span + written; i++)                                   \
      hash = hash * 31 + out[i];                                               \
    printf(#name " %08x\n", hash);                                             \
  }

#define SHAPES(each)                                                           \
  each(bytes4, uint8_t, uint8_t, 4) each(bytes5, int8_t, int16_t, 5)           \
      each(bytes8, uint8_t, int16_t, 8) each(bytes11, int8_t, uint8_t, 11)     \
          each(shorts4, int16_t, uint8_t, 4) each(shorts7, uint16_t, int, 7)   \
              each(words4, int, int16_t, 4)
#define DEFINE(name, ...)                                                      \
  TRANSFORM(transform_##name, __VA_ARGS__) ACROSS(across_##name, __VA_ARGS__)
#define RUN(name, ...)                                                         \
  TRY(transform_##name, __VA_ARGS__, 4, 4)                                     \
  for (int count = 1; count < 40; count += 5)                                  \
  TRY(across_##name, __VA_ARGS__, 2, count, count)

SHAPES(DEFINE)

int main(void) { SHAPES(RUN) }
