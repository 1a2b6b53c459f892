/* Guarded NEON loops give the VFP's results and flags: with denormals anywhere
 * or everywhere, in every rounding mode, in place and overlapping. */
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST = 2500, SLACK = 8 };

#define LOOP(name)                                                             \
  __attribute__((noinline)) static float name(float *y, const float *x,        \
                                              float k, int n)

LOOP(axpy) {
  for (int i = 0; i < n; i++)
    y[i] += k * x[i];
  return 0;
}

LOOP(scale) {
  for (int i = 0; i < n; i++)
    y[i] = k * x[i];
  return 0;
}

LOOP(backwards) {
  for (int i = n - 1; i >= 0; i--)
    y[i] = y[i] * x[i] - k;
  return 0;
}

LOOP(rotate_pairs) {
  for (int i = 0; i < n / 2; i++) {
    float re = y[2 * i], im = y[2 * i + 1];
    y[2 * i] = re * x[2 * i] - im * k;
    y[2 * i + 1] = re * k + im * x[2 * i + 1];
  }
  return 0;
}

LOOP(one_channel) {
  for (int i = 0; i < n / 2; i++)
    y[2 * i] = x[i] * x[i] * k + x[i];
  return 0;
}

LOOP(dot) {
  for (int i = 0; i < n; i++)
    k += x[i] * y[i];
  return k;
}

LOOP(smooth) {
  float level = 0;
  for (int i = 0; i < n; i++)
    y[i] = level += k * (x[i] - level);
  return level;
}

LOOP(difference) {
  float before = k;
  for (int i = 0; i < n; i++) {
    float now = x[i];
    y[i] = now - before;
    before = now;
  }
  return before;
}

LOOP(count_above) {
  int count = 0;
  for (int i = 0; i < n; i++)
    count += x[i] * k > y[i];
  return (float)count;
}

LOOP(peak) {
  float level = 0;
  for (int i = 0; i < n; i++)
    if (fabsf(x[i]) > level)
      level = fabsf(x[i]);
  return level + y[0] * k;
}

LOOP(least) {
  for (int i = 0; i < n; i++)
    k = x[i] < k ? x[i] : k;
  return n > 0 ? k : y[0];
}

LOOP(greatest) {
  float most = -k;
  for (int i = 0; i < n; i++)
    if (!(most >= y[i]))
      most = y[i];
  return n > 0 ? most : x[0];
}

LOOP(filter) {
  int taps = 3 + n % 3;
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int tap = 0; tap < taps; tap++)
      sum += x[i + tap] * (k + x[tap]);
    y[i] = sum;
  }
  return 0;
}

/* The two ends meet in the last iteration if n is even. */
LOOP(mirrored) {
  for (int i = 1; i <= n / 2; i++) {
    float low = x[i] * k, high = x[n - i] * k;
    y[i] = low + high;
    y[n - i] = low - high * k;
  }
  return 0;
}

/* One strip holds any run of it. */
LOOP(short_backwards) {
  for (int i = n & 63; i > 0; i--)
    y[i] = y[i] * k + x[i];
  return 0;
}

/* The first loop is a small part of the function. */
LOOP(beside_nest) {
  for (int i = 0; i < n; i++)
    y[i] = x[i] * x[i] * k + x[i] * 3;
  for (int row = 0; row < n % 3; row++)
    for (int i = 0; i < n; i++)
      y[i] = y[i] * k - x[i + row];
  return 0;
}

/* It cannot meet a denormal, but it rounds. */
LOOP(ramp) {
  for (int i = 0; i < n; i++)
    y[i] = (float)i * 0.1f;
  return x[0] + k;
}

enum Data {
  NORMAL,
  ONE_DENORMAL,
  SOME_UNDERFLOW,
  ALL_DENORMAL,
  ZEROS_AND_NANS,
  KINDS
};

static float data[2 * (LONGEST + SLACK)];
static uint32_t seed = 1;

static uint32_t next(void) { return (seed = seed * 1664525 + 1013904223) >> 8; }

__attribute__((optnone)) static void fill(enum Data kind, int n) {
  for (int i = 0; i < 2 * (n + SLACK); i++) {
    uint32_t exponent = 120 + next() % 7;
    if (kind == ALL_DENORMAL ||
        (kind == ONE_DENORMAL && i % (n + SLACK) == n / 2))
      exponent = 0;
    else if (kind == SOME_UNDERFLOW && next() % 300 == 0)
      exponent = 1;
    uint32_t bits = next() >> 23 << 31 | exponent << 23 | (next() & 0x7fffff);
    if (kind == ZEROS_AND_NANS)
      bits = next() % 200 ? bits & 0x80000000 : 0x7fc00000;
    memcpy(&data[i], &bits, sizeof bits);
  }
}

__attribute__((optnone)) static uint32_t mix(uint32_t hash, const float *values,
                                             int count) {
  for (int i = 0; i < count; i++) {
    uint32_t bits;
    memcpy(&bits, &values[i], sizeof bits);
    hash = (hash ^ (bits << 1 > 0xff000000u ? 0 : bits)) * 16777619;
  }
  return hash;
}

int main(void) {
  static float (*const loops[])(float *, const float *, float, int) = {
      axpy,        scale, backwards, rotate_pairs,
      one_channel, dot,   smooth,    difference,
      count_above, peak,  filter,    least,
      greatest,    ramp,  mirrored,  short_backwards,
      beside_nest};
  static const int sizes[] = {0, 3, 4, 17, 64, 65, 190, 700, LONGEST};
  static const int modes[] = {FE_TONEAREST, FE_TONEAREST, FE_UPWARD};
  for (unsigned loop = 0; loop < sizeof loops / sizeof *loops; loop++) {
    uint32_t hash = 0;
    for (unsigned size = 0; size < sizeof sizes / sizeof *sizes; size++) {
      int n = sizes[size];
      const int distances[] = {n + SLACK, 0, 1};
      for (int trial = 0; trial < KINDS * 3 * 3; trial++) {
        int mode = trial / KINDS % 3;
        fill(trial % KINDS, n);
        feclearexcept(FE_ALL_EXCEPT);
        if (mode == 1)
          feraiseexcept(FE_UNDERFLOW);
        fesetround(modes[mode]);
        float result =
            loops[loop](data, data + distances[trial / KINDS / 3], 0.375f, n);
        hash += (uint32_t)(fetestexcept(FE_UNDERFLOW) + fegetround());
        fesetround(FE_TONEAREST);
        hash = mix(mix(hash, data, 2 * (n + SLACK)), &result, 1);
      }
    }
    printf("%u %08x\n", loop, hash);
  }
}
