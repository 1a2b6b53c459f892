// Nests that are blocked, tiled or fused: with rows left over, in several
// tiles, with arrays that overlap, and with denormals.
#include "guarded.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define NEST(name, Out, In)                                                    \
  __attribute__((noinline)) void name(Out *c, const In *a, const In *b,        \
                                      int rows, int depth, int cols,           \
                                      int pitch, int far)
#define EACH(index, count) for (int index = 0; index < (count); index++)
#define C c[i * pitch + j]
#define TERM a[i * depth + k] * b[k * far + j]

NEST(rectified, float, float) {
  EACH(i, rows) EACH(j, cols) {
    float sum = b[j];
    EACH(k, depth) sum += TERM;
    C = sum > 0 ? sum : 0;
  }
}

NEST(between_passes, float, float) {
  EACH(i, rows) {
    EACH(j, cols) C *= 0.5f;
    EACH(k, depth) EACH(j, cols) C += TERM;
    EACH(j, cols) C -= 1;
  }
}

NEST(scaled, float, float) {
  EACH(i, rows) EACH(j, cols) {
    float sum = 0;
    EACH(k, depth) sum += TERM;
    C = 0.75f * sum + 0.5f * C;
  }
}

NEST(in_memory, float, float) {
  EACH(i, rows) EACH(j, cols) {
    C = 0;
    EACH(k, depth) C += TERM;
  }
}

NEST(down_columns, float, float) {
  EACH(j, cols) {
    float sum = 0;
    EACH(k, depth) sum += a[k] * b[k * far + j];
    c[j] = sum;
  }
}

NEST(along_rows, float, float) {
  EACH(i, rows) EACH(j, cols) {
    float sum = 0;
    EACH(k, depth) sum += a[i * depth + k] * b[j * far + k];
    C = sum;
  }
}

NEST(cleared, int32_t, int8_t) {
  EACH(i, rows) {
    EACH(j, cols) C = 0;
    EACH(k, depth) EACH(j, cols) C += TERM;
  }
}

NEST(transposed, int32_t, uint8_t) {
  EACH(i, rows) EACH(j, cols) {
    int32_t sum = 0;
    EACH(k, depth) sum += a[i * depth + k] * b[j * far + k];
    C = sum;
  }
}

NEST(two_passes, int16_t, uint8_t) {
  uint32_t sum = 0;
  EACH(i, depth * rows) c[i] = (int16_t)(a[i] - b[i]);
  EACH(i, depth * rows) sum += (uint32_t)(c[i] * c[i]);
  c[0] = (int16_t)(sum ^ sum >> 16);
}

NEST(three_passes, float, float) {
  float *d = (float *)b;
  EACH(i, depth * rows) c[i] = a[i] + 1;
  EACH(i, depth * rows) d[i] = c[i] * a[i];
  EACH(i, depth * rows) c[i] -= d[i];
}

// Rows of B that lie a page apart make tiles of 16.
enum { WORDS = 1300, PAGE_WORDS = 1027, ALL_OF_B = 38 * PAGE_WORDS };

typedef void Nest(void *, const void *, const void *, int, int, int, int, int);

/* Returns a hash of what was there. */
__attribute__((noinline)) static uint32_t refill(float *words, int count) {
  uint32_t seed = 1, hash = 0;
  EACH(i, count) {
    uint32_t word;
    memcpy(&word, &words[i], sizeof word);
    hash = (hash ^ word) * 0x01000193u + (hash >> 15);
    seed = seed * 1664525u + 1013904223u;
    words[i] = (float)(int32_t)seed * 0x1p-35f;
  }
  return hash;
}

__attribute__((optnone)) int main(void) {
  static Nest *const nests[] = {(Nest *)rectified,    (Nest *)between_passes,
                                (Nest *)scaled,       (Nest *)in_memory,
                                (Nest *)down_columns, (Nest *)along_rows,
                                (Nest *)cleared,      (Nest *)transposed,
                                (Nest *)two_passes,   (Nest *)three_passes};
  // Rows, depth, columns, and the words from one row of B to the next.
  static const int sizes[][4] = {{0, 9, 9, 9},
                                 {4, 0, 9, 9},
                                 {4, 9, 0, 9},
                                 {1, 33, 20, PAGE_WORDS},
                                 {4, 8, 8, 8},
                                 {5, 16, 19, PAGE_WORDS},
                                 {7, 17, 33, PAGE_WORDS},
                                 {8, 35, 37, PAGE_WORDS},
                                 {9, 20, 21, 21},
                                 {4, 66, 270, 100}};
  float *own = guarded_buffer(4 * WORDS, GUARDED_END);
  float *a = guarded_buffer(4 * WORDS, GUARDED_START);
  float *b = guarded_buffer(4 * ALL_OF_B, GUARDED_START);
  refill(a, WORDS);
  refill(b, ALL_OF_B);
  EACH(which, 10) EACH(size, 10) EACH(layout, size < 9 ? 5 : 1) {
    int rows = sizes[size][0], depth = sizes[size][1], cols = sizes[size][2];
    int far = sizes[size][3] * (which == 6 || which == 7 ? 4 : 1);
    int length = rows * (which < 8 ? cols : depth) + cols + 4;
    float *c = layout == 2 ? a + 3 : layout == 3 ? b + 1 : own + WORDS - length;
    refill(c, length);
    if (layout == 4)
      a[rows * depth / 2] = 0x1p-130f;
    nests[which](c, a, b, rows, depth, cols, layout == 1 ? cols / 2 : cols,
                 far);
    uint32_t hash = refill(c, length);
    hash += refill(b, rows * depth);
    a[rows * depth / 2] = 0.01f;
    printf("%d %d %d: %08x\n", which, size, layout, (unsigned)hash);
  }
  return 0;
}
