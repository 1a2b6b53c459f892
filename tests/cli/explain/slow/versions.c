#include <stdio.h>

#define APART __attribute__((noinline))
int data[600], other[600];
short wide[3000];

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

APART void spread(short *restrict out, const int *in, int n, int step) {
  for (int i = 0; i < n; i++, out += step) {
    int x = in[i] * 77 + (in[i] >> 3) * i, y = x * x + (x >> 9);
    out[0] = x < 0 ? 0 : x > 999 ? 999 : x;
    out[1] = y < 0 ? 0 : y > 999 ? 999 : y;
  }
}

int main(int count, char **words) {
  for (int round = 0; round < 30; round++) {
    trailing(data + count, data, 500 * count);
    again(data + count, data, 300 * count);
    spread(wide, data, 300 * count, 9 * count);
    for (int i = 0; i < 100; i++)
      brief(other + i, data + i, 3 * count);
  }
  printf("%d %d\n", data[400], other[9]);
}
