/* Sums of running sums, at every length around the vector widths. */
#include <stdint.h>
#include <stdio.h>

#define CHECKSUM(name, Sum, Element, step)                                     \
  __attribute__((noinline)) static uint64_t name(const Element *p, int n,      \
                                                 Sum a, Sum b) {               \
    for (int i = 0; i < n; i++) {                                              \
      step;                                                                    \
    }                                                                          \
    return (uint64_t)a * 1000003 + b;                                          \
  }

CHECKSUM(adler, uint32_t, uint8_t, (a += p[i], b += a))
CHECKSUM(sum_first, uint32_t, int16_t, (b += a, a += (uint32_t)p[i]))
CHECKSUM(bytes, uint8_t, uint8_t, (a += p[i], b += a))
CHECKSUM(halfwords, uint16_t, uint8_t, (a += p[i], b += a + 3 * p[i]))
CHECKSUM(wide, uint64_t, uint32_t, (a += p[i], b += a))
CHECKSUM(backwards, uint32_t, uint8_t, (a += p[n - 1 - i], b += a))
CHECKSUM(unrolled, uint32_t, uint8_t,
         (a += p[2 * i], b += a, a += p[2 * i + 1], b += a))
CHECKSUM(mutual, uint32_t, uint8_t, (a += p[i] + b, b += a))

int main(void) {
  static uint8_t small[400];
  static int16_t medium[200];
  static uint32_t large[200];
  for (unsigned i = 0; i < 400; i++) {
    large[i / 2] = i * i * 2654435761u;
    medium[i / 2] = (int16_t)(large[i / 2] >> 16);
    small[i] = (uint8_t)(large[i / 2] >> 24 | (i & 64 ? 255 : 0));
  }
  for (int n = 0; n < 200; n++) {
    uint32_t a = large[n], b = large[199 - n];
    uint64_t results[] = {adler(small, n, a, b),
                          sum_first(medium, n, a, b),
                          bytes(small, n, (uint8_t)a, (uint8_t)b),
                          halfwords(small, n, (uint16_t)a, (uint16_t)b),
                          wide(large, n, a, b),
                          backwards(small, n, a, b),
                          unrolled(small, n, a, b),
                          mutual(small, n, a, b)};
    for (unsigned i = 0; i < sizeof results / sizeof *results; i++)
      printf("%llx ", (unsigned long long)results[i]);
    puts("");
  }
}
