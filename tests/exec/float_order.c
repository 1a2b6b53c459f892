/* Loops that only compare and choose floats, on every pair of edge values. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))

/* The conditional store keeps the vectorisers away. */
#define MARK(name, test)                                                       \
  APART float name(float *out, const float *in, int n, float b) {              \
    for (int i = 0; i < n; i++) {                                              \
      float a = in[i];                                                         \
      if (test)                                                                \
        out[i] = b;                                                            \
    }                                                                          \
    return 0;                                                                  \
  }

MARK(above, a > b)
MARK(at_least, a >= b)
MARK(below, a < b)
MARK(at_most, a <= b)
MARK(equal, a == b)
MARK(unequal, a != b)
MARK(not_above, !(a > b))
MARK(not_at_most, !(a <= b))
MARK(positive, a > 0)
MARK(not_below_constant, !(a < -1.0f))
MARK(larger, fabsf(a) > b)
MARK(smaller, fabsf(a) <= fabsf(out[i]))
MARK(opposite, -a >= out[i])

APART float running_peak(float *out, const float *in, int n, float peak) {
  for (int i = 0; i < n; i++) {
    if (in[i] > peak)
      peak = in[i];
    out[i] = peak;
  }
  return peak;
}

APART float least_of_rows(float *out, const float *in, int n, float least) {
  for (int row = 0; row < n; row++) {
    float limit = in[row];
    for (int i = 0; i < row && !(in[i] >= limit); i++)
      if (in[i] < least)
        out[row] = least = in[i];
    if (limit < least)
      least = -limit;
  }
  return least;
}

static const uint32_t magnitudes[] = {
    0,          1,          0x007fffff, 0x00800000, 0x3f800000, 0x3f800001,
    0x7f7fffff, 0x7f800000, 0x7f800001, 0x7fc00000, 0x7fffffff};
enum { COUNT = 2 * sizeof magnitudes / sizeof *magnitudes };

__attribute__((optnone)) int main(void) {
  float (*const loops[])(float *, const float *, int, float) = {
      above,   at_least,  below,       at_most,      equal,
      unequal, not_above, not_at_most, positive,     not_below_constant,
      larger,  smaller,   opposite,    running_peak, least_of_rows};
  float edges[COUNT], out[COUNT + 1];
  for (uint32_t i = 0; i < COUNT; i++)
    memcpy(edges + i, &(uint32_t){magnitudes[i / 2] | i << 31}, sizeof *edges);
  for (size_t which = 0; which < sizeof loops / sizeof *loops; which++) {
    uint32_t hash = 1, bits[COUNT + 1];
    for (int first = 0; first < COUNT; first++) {
      for (int second = 0; second < COUNT; second++) {
        for (int i = 0; i < COUNT; i++)
          out[i] = edges[(second + i + 1) % COUNT];
        out[COUNT] =
            loops[which](out, edges + first, COUNT - first, edges[second]);
        memcpy(bits, out, sizeof bits);
        for (int i = 0; i <= COUNT; i++)
          hash = (hash ^ hash >> 15 ^ bits[i]) * 0x01000193;
      }
    }
    printf("loop %zu: %08x\n", which, hash);
  }
}
