/* Nests whose rows follow each other, beside twins that only look so.
 * tests/lit/flatten.c holds the remarks against the CHECK lines. */
#include <stdio.h>

#define NEST(name)                                                             \
  __attribute__((noinline)) int name(int *c, const int *a, int h, int w)
#define EACH(index, count) for (int index = 0; index < (count); index++)

// clang-format off
NEST(elements) {
  // CHECK: :[[@LINE+1]]:{{.*}} become one loop
  EACH(y, h) EACH(x, w) c[y * w + x] += 3 * a[y * w + x + 1];
  return 0;
}

NEST(sum) {
  int total = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} become one loop
  EACH(y, h) EACH(x, w) total = total * 3 % 1001 + a[2 * (y * w + x)];
  return total;
}

NEST(cursors) {
  // CHECK: :[[@LINE+1]]:{{.*}} become one loop
  EACH(y, h) EACH(x, w) *c++ = *a++ >> 1;
  return 0;
}

NEST(padded) {
  EACH(y, h) EACH(x, w) c[y * (w + 1) + x] = a[y * w + x];
  return 0;
}

NEST(reads_counter) {
  EACH(y, h) EACH(x, w) c[y * w + x] = a[y * w + x] + y;
  return 0;
}

NEST(same_row_again) {
  EACH(y, h) EACH(x, w) c[y * w + x] = a[x];
  return 0;
}

NEST(starts_anew) {
  EACH(y, h) {
    int total = 0;
    EACH(x, w) c[y * w + x] = total += a[y * w + x];
  }
  return 0;
}

NEST(counts_rows) {
  int total = 0;
  EACH(y, h) {
    EACH(x, w) total += a[y * w + x];
    total ^= total >> 3;
  }
  return total;
}

NEST(finds_column) {
  int last = -1;
  EACH(y, h) EACH(x, w) if (a[y * w + x] & 4) last = x;
  return last;
}

NEST(reads_row_above) {
  EACH(y, h) EACH(x, w) c[(y + 1) * w + x] += c[y * w + x];
  return 0;
}
// clang-format on

__attribute__((optnone)) int main(void) {
  __typeof(sum) *const nests[] = {
      elements,       sum,         cursors,     padded,       reads_counter,
      same_row_again, starts_anew, counts_rows, finds_column, reads_row_above};
  static int a[400], c[400];
  EACH(nest, (int)(sizeof nests / sizeof *nests)) {
    unsigned hash = 0;
    EACH(size, 6 * 20) {
      EACH(i, 400) c[i] = i % 3, a[i] = i * 37 % 101;
      hash += nests[nest](c, size % 7 ? a : c, size % 6 - 1, size / 6 - 1);
      EACH(i, 400) hash = hash * 31 + c[i];
    }
    printf("%d %08x\n", nest, hash);
  }
}
