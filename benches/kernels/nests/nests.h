/* The nests work on a square of about N elements. A product's right-hand matrix
 * is that square, so its cycles per element are those of PRODUCT_ROWS
 * multiplications. */
#ifndef NESTS_H
#define NESTS_H

#include "bench.h"

enum { PRODUCT_ROWS = 32 };

static inline int square_side(int n) {
  int side = 0;
  while ((side + 1) * (side + 1) <= n)
    side++;
  return opaque(side);
}

static inline int product_rows(int side) {
  return opaque(side < PRODUCT_ROWS ? side : PRODUCT_ROWS);
}

#endif
