/* Indices that are masked or narrow wrap around in vectorised loops too, with
 * a counter that is narrower than its bound. */
// reference: -O0
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline)) static
#define EACH(type) for (type i = 0; i < n; i++)

APART void ring(int16_t *restrict y, const int16_t *restrict x, size_t n) {
  EACH(uint16_t) y[i] = x[i & 63] >> 1;
}

APART void local_key(int16_t *restrict y, const int16_t *x, size_t count) {
  uint8_t key[4], *data = (uint8_t *)y;
  uint64_t n = count * (uint64_t)(uint16_t)x[0] / 11;
  memcpy(key, x + 1, sizeof key);
  EACH(uint32_t) data[i] ^= key[i % sizeof key];
}

APART void byte_index(int16_t *restrict y, const int16_t *restrict x,
                      size_t n) {
  EACH(uint16_t) y[i] = x[(uint8_t)(i + 200)] + x[(uint8_t)(3 * i)];
}

APART void with_pragma(int16_t *restrict y, const int16_t *restrict x,
                       size_t n) {
#pragma clang loop vectorize_width(8)
  EACH(uint16_t) y[i] = x[i & 31] + 1;
}

APART void forwarded(int16_t *restrict y, const int16_t *restrict x, size_t n) {
  EACH(uint16_t) y[(i & 15) + 1] = (int16_t)(y[i & 15] + x[i]);
}

int main(void) {
  void (*volatile loops[])(int16_t *, const int16_t *, size_t) = {
      ring, local_key, byte_index, with_pragma, forwarded};
  static int16_t x[1024], y[1024];
  for (volatile int i = 0; i < 1024; i++)
    x[i] = (int16_t)(37 * i + 11);
  for (unsigned loop = 0; loop < sizeof loops / sizeof *loops; loop++) {
    uint32_t hash = 0;
    for (size_t n = 0; n < 330; n += 1 + n / 16) {
      loops[loop](y, x, n);
      for (volatile int i = 0; i < 1024; i++)
        hash = hash * 31 + (uint16_t)y[i];
    }
    printf("%u %08x\n", loop, hash);
  }
}
