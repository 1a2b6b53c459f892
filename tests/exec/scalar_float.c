/* Float loops that no vectoriser takes, on data with and without denormals, in
 * place and apart, and in each rounding mode. */
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

/* Each loop may read and write 2 * n floats of both arrays. */

APART float smooth(float *out, const float *in, int n) {
  float y = 0;
  for (int i = 0; i < n; i++)
    out[i] = y += 0.25f * (in[i] - y);
  return y;
}

APART float biquad(float *out, const float *in, int n) {
  float z1 = 0, z2 = 0;
  for (int i = 2 * n - 1; i >= 0; i -= 2) {
    float x = in[i], y = 0.3f * x + z1;
    z1 = 0.2f * x - 0.5f * y + z2;
    z2 = -(0.1f * x) + 0.125f * y;
    out[i] = y;
    out[i - 1] = fabsf(z1);
  }
  return z1 - z2;
}

APART float butterflies(float *out, const float *in, int n) {
  float *far = out + n / 2 * 2;
  for (int i = 0; i < n / 2; i++, out += 2, far += 2, in += n & 2) {
    float re = far[0] * in[0] - far[1] * in[1];
    float im = far[0] * in[1] + far[1] * in[0];
    far[0] = out[0] - re;
    far[1] = out[1] - im;
    out[0] += re;
    out[1] += im;
  }
  return 0;
}

APART float rotate(float *out, const float *in, int n) {
  for (int i = 0; i + 1 < n; i++) {
    float a = out[i], b = out[i + 1];
    out[i + 1] = 0.8f * b + 0.6f * a;
    out[i] = 0.8f * a - 0.6f * b;
  }
  return 0;
}

APART float peak_follower(float *out, const float *in, int n) {
  float peak = 0;
  for (int i = 0; i < n; i++) {
    float decayed = peak * 0.9f + (signed char)i * 0x1p-120f;
    peak = in[i] > decayed ? in[i] : decayed;
    if (i % 3)
      peak = peak / 3 + (float)(peak * 0.1);
  }
  return peak;
}

APART float best_ratio(float *out, const float *in, int n) {
  float top = 0, bottom = 1;
  int best = 0;
  for (int i = 0; i < n; i++) {
    float gain = in[i] * in[i], cost = out[i] * out[i] + 0x1p-100f;
    if (__builtin_expect(bottom * gain > cost * top, 0))
      top = gain, bottom = cost, best = i;
  }
  return best;
}

/* A float decides the address here, so this one must stay on the VFP. */
APART float steer(float *out, const float *in, int n) {
  float y = 0;
  for (int i = 0; i < n; i++) {
    y = y * 0.5f + in[i] * 0.5f;
    out[2 * i + (y > 0)] = y;
  }
  return y;
}

/* The comparison is fixed, and true only if a denormal is not taken for zero.
 */
APART float fixed_choice(float *out, const float *in, int n) {
  static volatile float tiny = 1e-40f, zero = 0;
  float a = tiny, b = zero, y = 0;
  for (int row = 0; row < n % 3; row++) {
    for (int i = 0; i < n; i++) {
      float up = y * 0.5f + in[i], down = y * 0.25f - in[i];
      y = a > b ? up : down;
    }
  }
  return y;
}

APART float from_integers(float *out, const int *in, int n) {
  float y = 1e-40f;
  for (int i = 0; i < n; i++)
    out[i] = y = y * 0.5f + in[i] * 0.25f;
  return y;
}

/* Allocated memory may change its type, so this conversion can be in place. */
APART float convert_in_place(float *out, const float *in, int n) {
  int *memory = malloc((n + 1) * sizeof *memory);
  for (int i = 0; i < n; i++)
    memory[i] = i;
  float last = from_integers((float *)memory, memory, n);
  free(memory);
  return last;
}

APART float round_all(float *out, const float *in, int n) {
  unsigned sum = 0;
  for (int i = 0; i < n; i++)
    sum = sum * 3 + lrintf(in[i] * 100) + lrint(in[i] * 1000.0);
  return sum >> 8;
}

/* This ends on a comparison of pointers, which need not meet exactly. */
APART float downwards(float *out, const float *in, int n) {
  float *p = out + n + 4, *end = out + 3 + n % 3;
  do {
    float re = p[0] * in[0] - p[1] * in[1], im = p[0] * in[1] + p[1] * in[0];
    p[0] = re, p[1] = im;
    p -= 3, in++;
  } while (p >= end);
  return p - out;
}

#define TAP(i) left += in[2 * (i)] * out[i], right -= in[2 * (i) + 1] * out[i];
#define TAPS(i) TAP(i) TAP(i + 1) TAP(i + 2) TAP(i + 3)

/* Stretches: one outside any loop, and one beside a side effect. */
APART float unrolled_filter(float *out, const float *in, int n) {
  float left = n, right = 0;
  TAPS(0) TAPS(4) TAPS(8) out[0] = left;
  return right;
}

APART float filter_and_report(float *out, const float *in, int n) {
  static volatile float report;
  for (int i = 0; i < n / 4; i++, in += 2) {
    float left = 0, right = report;
    TAPS(0) TAPS(4) TAPS(8) out[i] = left;
    report = i % 4 ? right : 0;
  }
  return report;
}

enum { MOST = 300, KINDS = 4 };

static float data[4 * MOST + 1];
static uint32_t seed = 1;

/* Kind 0 is ordinary, 1 has a rare denormal, 2 underflows and 3 is all
 * denormal. */
static float sample(int kind) {
  seed = seed * 1664525 + 1013904223;
  uint32_t exponent = kind == 2 ? 1 + seed % 7 : 120 + seed % 7;
  if (kind == 3 || (kind == 1 && seed >> 24 == 0))
    exponent = 0;
  uint32_t bits = (seed & 0x807fffff) | exponent << 23;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

__attribute__((optnone)) int main(void) {
  float (*const loops[])(float *, const float *, int) = {
      smooth,           biquad,           butterflies, rotate,
      peak_follower,    best_ratio,       steer,       round_all,
      fixed_choice,     convert_in_place, downwards,   unrolled_filter,
      filter_and_report};
  const int sizes[] = {0, 1, 5, 14, 66, 257, MOST};
  const int distances[] = {0, 1, 2 * MOST};
  for (size_t which = 0; which < sizeof loops / sizeof *loops; which++) {
    for (int kind = 0; kind < KINDS; kind++) {
      uint32_t hash = 1;
      for (int trial = 0; trial < 7 * 3 * 2; trial++) {
        for (int i = 0; i < 4 * MOST; i++)
          data[i] = sample(kind);
        feclearexcept(FE_ALL_EXCEPT);
        if (trial % 5 == 0)
          feraiseexcept(FE_UNDERFLOW);
        /* Only the first loop has nothing that a compiler may rewrite on the
         * assumption of rounding to nearest. */
        fesetround(which == 0 && trial % 2 ? FE_UPWARD : FE_TONEAREST);
        data[4 * MOST] =
            loops[which](data + distances[trial % 3], data, sizes[trial % 7]);
        fesetround(FE_TONEAREST);
        if (trial % 5 == 0)
          hash += fetestexcept(FE_UNDERFLOW);
        for (int i = 0; i <= 4 * MOST; i++) {
          uint32_t bits;
          memcpy(&bits, data + i, sizeof bits);
          hash = hash * 31 + (isnan(data[i]) ? 0 : bits);
        }
      }
      printf("loop %zu, kind %d: %08x\n", which, kind, hash);
    }
  }
}
