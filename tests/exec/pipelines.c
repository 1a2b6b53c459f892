/* Loops whose iterations overlap, at trip counts from 0 to well past their
 * stages, in buffers that end at an unmapped page and may coincide. */
#include "guarded.h"

#include <arm_neon.h>
#include <stdio.h>

#define APART __attribute__((noinline))
// flags: -fno-strict-aliasing

/* Leaves the loop to the machine passes. */
#define PLAIN _Pragma("clang loop vectorize(disable) unroll(disable)")

/* Each loop may touch `n` steps of at most STEP words in both buffers. */
enum { STEP = 32, MOST_TRIPS = 14 };

#define AT_DISTANCE(name, distance)                                            \
  APART uint32_t name(uint32_t *out, const uint32_t *in, int n) {              \
    PLAIN for (int i = distance; i < n; i++) {                                 \
      uint32_t old = ((uint16_t *)out)[2 * (i - distance) + 1];                \
      ((uint16_t *)out)[2 * i + 1] = old * old * 77 >> 3;                      \
    }                                                                          \
    return 0;                                                                  \
  }
AT_DISTANCE(one_back, 1)
AT_DISTANCE(two_back, 2)
AT_DISTANCE(three_back, 3)

static inline void scale_one(uint32_t *restrict to,
                             const uint32_t *restrict from) {
  *to = *from * *from * 2654435761u;
}

/* `restrict` holds within each call, and so not between iterations. */
APART uint32_t inlined_restrict(uint32_t *out, const uint32_t *in, int n) {
  PLAIN for (int i = 0; i < n; i++) {
    if (out == in)
      return 0;
    scale_one(out + i, in + i);
  }
  return 0;
}

APART uint32_t carries_and_selects(uint32_t *out, const uint32_t *in, int n) {
  uint64_t sum = 0;
  uint32_t most = 0;
  PLAIN for (int i = n - 1; i >= 0; i--) {
    sum += (uint64_t)in[i] * in[i] + i;
    most = in[i] * 7919 > most ? in[i] * 7919 : most;
  }
  return (sum >> 32) + sum + most;
}

/* The exit depends on the data, and the last word is the last that exists. */
APART uint32_t until_zero(uint32_t *out, const uint32_t *in, int n) {
  uint32_t hash = 0, word;
  if (n == 0)
    return 0;
  out[n * STEP - 1] = 0;
  const uint32_t *at = out + n * STEP - n;
  PLAIN do {
    word = *at++;
    hash ^= word * word * 40503 >> 7;
  }
  while (word != 0)
    ;
  return hash + (at - out);
}

APART uint32_t delay_line(uint32_t *out, const uint32_t *in, int n) {
  uint32_t older = 1, old = 2, product = 0;
  PLAIN for (const uint32_t *end = in + n; in != end; in++) {
    product = *in * *in;
    *out++ = product * older + old;
    older = old;
    old = product;
  }
  return older ^ product;
}

APART uint32_t doubles(uint32_t *out, const uint32_t *in, int n) {
  double total = 0;
  PLAIN for (int i = 0; i < n; i++) {
    double x = (uint16_t)in[i];
    total += (x * x + 0.3) * x / 1e9;
  }
  return total * 16;
}

APART uint32_t blend(uint32_t *restrict out, const uint32_t *in, int n) {
  PLAIN for (int i = 0; i < n; i++, out += 16) {
    uint8x16x4_t a = vld4q_u8((const uint8_t *)(out));
    for (int c = 0; c < 3; c++) {
      uint16x8_t low = vmull_u8(vget_low_u8(a.val[c]), vget_low_u8(a.val[3]));
      uint16x8_t high =
          vmull_u8(vget_high_u8(a.val[c]), vget_high_u8(a.val[3]));
      a.val[c] = vcombine_u8(vraddhn_u16(low, vrshrq_n_u16(low, 8)),
                             vraddhn_u16(high, vrshrq_n_u16(high, 8)));
    }
    vst4q_u8((uint8_t *)out, a);
  }
  return 0;
}

/* Three long tuples and their products are more than LLVM finds room for. */
APART uint32_t crowded(uint32_t *out, const uint32_t *in, int n) {
  uint32x4_t total = vdupq_n_u32(0);
  PLAIN for (int i = 0; i < n; i++, in += 32, out += 16) {
    uint32x4x4_t a = vld4q_u32(in), b = vld4q_u32(in + 16), mixed;
    for (int c = 0; c < 4; c++) {
      mixed.val[c] = a.val[c] * b.val[3 - c] + (a.val[(c + 1) % 4] ^ b.val[c]);
      total += mixed.val[c] >> c;
    }
    vst4q_u32(out, mixed);
  }
  return total[0] ^ total[1] ^ total[2] ^ total[3];
}

APART uint32_t adjacent_words(uint32_t *out, const uint32_t *in, int n) {
  PLAIN for (int i = 0; i < n; i++, in += 5, out += 7) {
    uint32_t a = in[0], b = in[1], c = in[2], d = in[3], e = in[4];
    if (a % 4 == 0)
      continue;
    out[3] = a - e, out[0] = d ^ b, out[2] = c + a, out[1] = e & b;
  }
  return 0;
}

APART uint32_t column(uint32_t *out, const uint32_t *in, int n) {
  const int16_t *at = (const int16_t *)in;
  const int stride = n % 3 + 1;
  int32_t sum = 0;
  PLAIN for (int i = 0; i < n; i++, at += stride) {
    if (*at > 0)
      out[i] = sum;
    sum += *at;
  }
  return sum;
}

int main(void) {
  uint32_t (*const loops[])(uint32_t *, const uint32_t *,
                            int) = {one_back,
                                    two_back,
                                    three_back,
                                    inlined_restrict,
                                    carries_and_selects,
                                    until_zero,
                                    delay_line,
                                    doubles,
                                    blend,
                                    crowded,
                                    column,
                                    adjacent_words};
  enum { WORDS = STEP * MOST_TRIPS + 4 };
  uint32_t *end = (uint32_t *)guarded_buffer(4 * WORDS, GUARDED_END) + WORDS;
  uint32_t seed = 1;
  for (size_t which = 0; which < sizeof loops / sizeof *loops; which++) {
    uint32_t hash = 0;
    for (int n = 0; n <= MOST_TRIPS; n++) {
      for (int behind = 0; behind < 4; behind++) {
        for (int i = 1; i <= WORDS; i++)
          end[-i] = seed = seed * 1664525 + 1013904223;
        uint32_t *out = end - n * STEP;
        hash += loops[which](out, out - behind, n);
        for (int i = 1; i <= WORDS; i++)
          hash = hash * 31 + end[-i];
      }
    }
    printf("loop %zu: %08x\n", which, hash);
  }
}
