/* Sums of products with the offsets of a quantised network, and of popcounts.
 */
#include <stdint.h>
#include <stdio.h>

#define SUM(name, left, right, count, term)                                    \
  __attribute__((noinline)) uint32_t name(                                     \
      const void *first, const void *second, uint32_t p, uint32_t q, int n) {  \
    const left *a = first;                                                     \
    const right *b = second;                                                   \
    uint32_t sum = 7;                                                          \
    for (int i = 0; i < count; i++)                                            \
      sum += term;                                                             \
    return sum;                                                                \
  }

SUM(one, int8_t, int8_t, n, (a[i] + p) * b[i])
SUM(both, uint8_t, uint8_t, n, (a[i] + p) * (b[i] + q))
SUM(less, uint8_t, int8_t, n, (a[i] - p) * (b[i] - q))
SUM(mixed, int16_t, int8_t, n, (a[i] + p) * (b[i] + q))
SUM(halves, int16_t, uint16_t, n, (a[i] - p) * (b[i] + q))
SUM(square, uint8_t, uint8_t, n, (a[i] - p) * (a[i] - p))
SUM(negated, int8_t, int8_t, n, -((a[i] + p) * (b[i] + 100000u)))
SUM(four, int16_t, int16_t, 4, (a[i] + p) * (b[i] + q))
SUM(eight, int8_t, int8_t, 8, (a[i] + p) * (b[i] + q))
SUM(flipped, int8_t, int8_t, n,
    ((b[i] & 1 ? -a[i] : 5) + p) * ((b[i] >> 7) + q))
SUM(ones, uint32_t, uint32_t, n, __builtin_popcount(a[i] | b[i]))

/* Its lanes are columns, and the first sum passes through two inner loops. */
__attribute__((noinline)) uint32_t windows(const void *first,
                                           const void *second, uint32_t p,
                                           uint32_t q, int n) {
  const uint8_t *a = first, *b = second;
  const int columns = n % 40, side = n % 4 + 1;
  uint32_t out[40], all = 0;
  for (int c = 0; c < columns; c++) {
    uint32_t window = 0, line = 0;
    for (int y = 0; y < side; y++)
      for (int x = 0; x < 2 * side; x++)
        window += (a[y * columns + x + c] + p) * (b[y * side + x] + q);
    for (int k = 0; k < 1000; k++)
      line += (a[k + c] + p) * (b[k] + q);
    out[c] = window + line;
  }
  for (int c = 0; c < columns; c++)
    all = all * 31 + out[c];
  return all;
}

__attribute__((optnone)) int main(void) {
  uint32_t (*const sums[])(const void *, const void *, uint32_t, uint32_t,
                           int) = {one,    both,    less,    mixed,
                                   halves, square,  negated, four,
                                   eight,  flipped, ones,    windows};
  uint32_t a[300], b[300], hash = 1;
  for (size_t which = 0; which < sizeof sums / sizeof *sums; which++) {
    for (int n = 0; n < 300; n += 1 + n / 8) {
      for (int i = 0; i < 300; i++) {
        hash = hash * 1664525 + 1013904223;
        a[i] = n % 3 ? hash : 0x80808080;
        b[i] = n % 5 ? hash >> 7 ^ hash << 9 : 0xffffffff;
      }
      hash += sums[which](a, b, n % 2 ? hash : 128, hash >> n % 32, n);
    }
    printf("sum %zu: %08x\n", which, hash);
  }
}
