/* Outer loops with many inner loops, or with one that needs its own result;
 * and a loop whose iterations each have an array of their own. */
#include <stdint.h>
#include <stdio.h>

#define NEST(name)                                                             \
  __attribute__((noinline)) static void name(                                  \
      short *restrict y, const uint8_t *restrict a, const uint8_t *restrict b, \
      int n, int m)

NEST(channels) {
  for (int i = 0; i < n; i++)
    for (int c = 0; c < 4; c++) {
      int sum = 0;
      for (int j = 0; j < m; j++)
        sum += a[4 * (i + j) + c] * b[j];
      y[4 * i + c] = (short)(sum >> 4);
    }
}

NEST(history) {
  int previous = 0;
  for (int i = 0; i < n; i++) {
    int sum = 0, last = 0;
    for (int j = 0; j < m; j++) {
      last = a[i + j];
      sum += last * previous;
    }
    y[i] = (short)sum;
    previous = last;
  }
}

__attribute__((noinline)) static void
two_stores(short *y, const uint8_t *a, const uint8_t *b, int n, int m) {
  for (int i = 0; i < n; i++) {
    int j = 0;
    do {
      y[i] = a[i + j];
      if (b[i + j] > 99)
        y[i] = (short)(b[i + j] * 3);
    } while (++j < (m & 7));
  }
}

NEST(own_array) {
  for (int i = 0; i < (n & 63); i++) {
    short local[64];
    local[i] = (short)(a[i] * 3);
    local[63 - (m & 1)] = b[i];
    y[i] = local[i];
  }
}

int main(void) {
  __typeof(channels) *volatile nests[] = {channels, history, two_stores,
                                          own_array};
  static uint8_t a[512], b[512];
  static short y[512];
  for (int i = 0; i < 512; i++)
    a[i] = (uint8_t)(i * 5 + 1), b[i] = (uint8_t)(i * 37 >> 1);
  for (unsigned nest = 0; nest < sizeof nests / sizeof *nests; nest++) {
    uint32_t hash = 0;
    for (int n = 0; n < 100; n += 7)
      for (int m = 0; m < 5; m++) {
        nests[nest](y, a, b, n, m);
        for (int i = 0; i < 512; i++)
          hash = hash * 31 + (uint16_t)y[i];
      }
    printf("%u %08x\n", nest, hash);
  }
}
