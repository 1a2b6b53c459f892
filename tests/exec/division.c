/* Division by fixed and by constant divisors, at the values where a reciprocal
 * is most likely to be off by one. The argument sets how many random divisors
 * follow the edge cases. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

enum { DIVIDENDS = 24 };

static uint64_t hash = 1;
static uint64_t seed = 0x9e3779b97f4a7c15u;

static void record(uint64_t value) { hash = (hash ^ hash >> 29) * 31 + value; }

/* Of any length, so that small values occur too. */
static uint64_t random_value(void) {
  seed ^= seed << 13;
  seed ^= seed >> 7;
  seed ^= seed << 17;
  return seed >> (seed >> 20 & 63);
}

#define DIVIDE_ALL(T)                                                          \
  APART void divide_##T(T *quotient, T *remainder, const T *in, T by, int n) { \
    for (int i = 0; i < n; i++) {                                              \
      T value = in[i];                                                         \
      quotient[i] = value / by;                                                \
      remainder[i] = value % by;                                               \
    }                                                                          \
  }                                                                            \
  APART void divide_once_##T(T value, T by) {                                  \
    record(value / by);                                                        \
    record(value % by);                                                        \
  }                                                                            \
  static void check_##T(T by) {                                                \
    const T top = (T)((uint64_t)1 << (8 * sizeof(T) - 1));                     \
    const uint64_t ends[] = {0, top, ~(uint64_t)top, -1, by, random_value()};  \
    T in[DIVIDENDS], quotient[DIVIDENDS], remainder[DIVIDENDS];                \
    if (by == 0)                                                               \
      return divide_##T(quotient, remainder, in, by, 0);                       \
    for (int i = 0; i < DIVIDENDS; i++) {                                      \
      T end = ends[i / 4];                                                     \
      T multiple = by == (T) - 1 ? end : end - end % by;                       \
      in[i] = i % 4 == 3 ? end : (T)((uint64_t)multiple + i % 4 - 1);          \
      if (by == (T) - 1 && top < 0 && in[i] == top)                            \
        in[i] = 0;                                                             \
    }                                                                          \
    divide_##T(quotient, remainder, in, by, DIVIDENDS);                        \
    divide_once_##T(in[DIVIDENDS - 1], by);                                    \
    for (int i = 0; i < DIVIDENDS; i++)                                        \
      record(quotient[i] * (uint64_t)3 + remainder[i]);                        \
  }

DIVIDE_ALL(uint8_t)
DIVIDE_ALL(int16_t)
DIVIDE_ALL(uint32_t)
DIVIDE_ALL(int32_t)
DIVIDE_ALL(uint64_t)
DIVIDE_ALL(int64_t)

#define BY_CONSTANT(by)                                                        \
  for (int step = -1; step <= 1; step++) {                                     \
    uint64_t near = value - value % (by) + step;                               \
    record(near / (by) + near % (by) * 3);                                     \
    record((int64_t)near / (int64_t)(by) + (int64_t)near % (int64_t)(by));     \
  }

APART void check_constants(uint64_t value){
    BY_CONSTANT(7u) BY_CONSTANT(1000u) BY_CONSTANT(1000000007u)
        BY_CONSTANT(0x100000001u) BY_CONSTANT(0x8000000000000001u)
            BY_CONSTANT((uint64_t)-86400)}

APART unsigned wrap(unsigned position, unsigned size) {
  while (position >= size)
    position -= size;
  return position;
}

static void check(uint64_t by) {
  check_uint8_t(by);
  check_int16_t(by);
  check_uint32_t(by);
  check_int32_t(by);
  check_uint64_t(by);
  check_int64_t(by);
  check_constants(by);
  record(wrap(by & 1023, (by >> 3 & 255) + 1));
}

int main(int argc, char **argv) {
  for (int bit = 0; bit < 64; bit++) {
    for (int step = -1; step <= 1; step++) {
      check(((uint64_t)1 << bit) + step);
      check(-((uint64_t)1 << bit) + step);
    }
    printf("around 2^%d: %016llx\n", bit, (unsigned long long)hash);
  }
  for (int left = argc > 1 ? atoi(argv[1]) : 500; left > 0; left--)
    check(left & 1 ? random_value() : -random_value());
  printf("random: %016llx\n", (unsigned long long)hash);
}
