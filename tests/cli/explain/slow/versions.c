#include <stdio.h>

#define APART __attribute__((noinline))
int data[600], other[600];
unsigned char wide[3000], grey[300];

static inline void add(int *out, const int *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * 3 + i;
}

APART void trailing(int *out, const int *in, int n) { add(out, in, n); }
APART void again(int *out, const int *in, int n) { add(out, in, n + 1); }

APART void brief(int *out, const int *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] ^= in[i] >> 3;
}

#define CLAMP(x) ((x) < 0 ? 0 : (x) > 255 ? 255 : (x))
APART void spread(unsigned char *restrict out, const unsigned char *in, int n, int step) {
  for (int i = 0; i < n; i++, out += step) {
    int red = in[i] * 359 >> 8, green = 300 - (in[i] * 183 >> 7), blue = in[i] * 454 >> 8;
    out[0] = CLAMP(red), out[1] = CLAMP(green), out[2] = CLAMP(blue), out[3] = 255;
  }
}

int main(int count, char **words) {
  for (int round = 0; round < 30; round++) {
    trailing(data + count, data, 500 * count);
    again(data + count, data, 300 * count);
    spread(wide, grey, 300 * count, 9 * count);
    for (int i = 0; i < 100; i++)
      brief(other + i, data + i, 3 * count);
  }
  printf("%d %d\n", data[400], other[9]);
}
