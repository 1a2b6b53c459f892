/* NEON loops give the VFP's results wherever one awkward value stands, in each
 * rounding mode and in flush-to-zero mode. */
// reference: without NEON
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LENGTH = 300, ROWS = 3, TAPS = 24 };

#define LOOP(name)                                                             \
  __attribute__((noinline)) static float name(                                 \
      float *restrict y, const float *restrict x, const short *restrict s,     \
      float k, int n)
#define EACH for (int i = 0; i < n; i++)

/* The tail's products are the same in each row. */
LOOP(fade) {
  for (int row = 0; row < ROWS + s[0] - 5; row++)
    EACH {
      float t = (float)(n - i) * (k * 0x1p-65f);
      y[row * n + i] = y[row * n + i] * 0x1p100f * (t * t);
    }
  return 0;
}

LOOP(window) {
  for (int row = 0; row < ROWS + s[0] - 5; row++)
    EACH y[row * n + i] = (float)row + x[i] * x[i] * 0x1p120f;
  return 0;
}

LOOP(magnitude) {
  EACH y[i] = fmaxf(fabsf(x[i]), 0.0f);
  return 0;
}

LOOP(no_limit) {
  EACH y[i] = fminf(x[i] * 2, INFINITY);
  return 0;
}

LOOP(least_of_two) {
  EACH y[i] = fminf(fabsf(x[i]), -fabsf(y[i]));
  return 0;
}

LOOP(whole) {
  EACH y[i] = floorf(x[i]) - 4 * ceilf(x[i]);
  return 0;
}

/* LLVM cannot move this load out of the loop. */
LOOP(whole_invariant) {
  EACH y[i] = s[i] & 1 ? y[i] + ceilf(x[n / 2 % (1 + n / 8)]) : 7;
  return 0;
}

LOOP(cancel) {
  EACH y[i] = (float)s[i] * 0.5f - (float)(s[i] >> 1);
  return 0;
}

LOOP(narrow_reductions) {
  int least = 9999, greatest = -9999, common = -1;
  EACH {
    y[i] *= x[i];
    least = s[i] * s[i] < least ? s[i] * s[i] : least;
    greatest = (s[i] & 255) > greatest ? s[i] & 255 : greatest;
    common &= (uint8_t)~s[i];
  }
  return (float)(least + 3 * greatest + common);
}

LOOP(transposed_fir) {
  float z[TAPS] = {0};
  EACH {
    y[i] = k * x[i] + z[0];
    for (int j = 0; j < TAPS - 1; j++)
      z[j] = z[j + 1] + x[LENGTH + j] * x[i];
    z[TAPS - 1] = x[i];
  }
  return z[0] + z[TAPS - 1];
}

/* Of zeros and, at times, the awkward value. */
LOOP(peak) {
  memset(y, 0, n * sizeof *y);
  memcpy(&y[n / 2], &x[n / 2], sizeof *y);
  float most = 0;
  EACH if (fabsf(y[i]) > most) most = fabsf(y[i]);
  return most;
}

LOOP(clamp) {
  float least = k;
  EACH least = fminf(least, y[i] = fminf(fmaxf(fabsf(x[i]), -INFINITY), 1e30f));
  return least;
}

LOOP(zeros) {
  int count = 0;
  EACH count += (fabsf(x[i]) <= 0) + 3 * (fabsf(x[i]) > 0);
  return (float)count;
}

LOOP(signs) {
  int count = 0;
  EACH {
    if (x[i] > 0)
      y[count++] = k;
    if (x[i] == y[ROWS * LENGTH - 1] || y[ROWS * LENGTH - 1] >= x[i])
      y[count++] = -k;
  }
  return (float)count;
}

static void set_mode(uint32_t fpscr) {
  __asm__ volatile("vmsr fpscr, %0" : : "r"(fpscr) : "memory");
}

static uint32_t hash;

static void record(const float *value) {
  uint32_t bits;
  memcpy(&bits, value, sizeof bits);
  hash = hash * 31 + ((bits & 0x7fffffff) > 0x7f800000 ? 1 : bits);
  hash ^= hash >> 13;
}

int main(void) {
  __typeof(fade) *volatile loops[] = {fade,
                                      window,
                                      magnitude,
                                      no_limit,
                                      least_of_two,
                                      whole,
                                      whole_invariant,
                                      cancel,
                                      narrow_reductions,
                                      transposed_fir,
                                      peak,
                                      signs,
                                      clamp,
                                      zeros};
  const uint32_t awkward[] = {0x00001234, 0x80001234, 0x1f000000, 0x7fc00000,
                              0x7f800000};
  const uint32_t modes[] = {0, 1 << 22, 2 << 22, 3 << 22, 1 << 24};
  const int lengths[] = {7, 29, LENGTH};
  static float x[LENGTH + TAPS], y[ROWS * LENGTH];
  static short s[LENGTH];
  for (unsigned loop = 0; loop < sizeof loops / sizeof *loops; loop++) {
    hash = 0;
    for (int trial = 0; trial < 5 * 5 * 3; trial++) {
      const int n = lengths[trial / 25];
      for (int place = n / 2 % (1 + n / 8); place < n; place += 1 + n / 8) {
        for (int i = 0; i < LENGTH + TAPS; i++)
          x[i] = (float)(i % 7 - 2) * 0.25f;
        for (int i = 0; i < ROWS * LENGTH; i++)
          y[i] = (float)((i + 1) % 5), s[i / ROWS] = (short)(i / ROWS + 5);
        memcpy(&x[place], &awkward[trial % 5], sizeof(float));
        set_mode(modes[trial / 5 % 5]);
        volatile float result = loops[loop](y, x, s, 1, n);
        set_mode(0);
        y[ROWS * LENGTH - 1] = result;
        for (int i = 0; i < ROWS * LENGTH; i++)
          record(&y[i]);
      }
    }
    printf("%u %08x\n", loop, hash);
  }
}
