// RUN: %clang -O2 -S %s -o - | FileCheck %s
// RUN: %clang -O2 -S %s -o - -mfpu=vfpv3 | not grep vadd.i64

#include <stdint.h>

#define TURN(x, k) ((x) >> (k) | (x) << (64 - (k)))
#define STIR(a, b, word) (s[a] += s[b] + (word), s[b] = TURN(s[b] ^ s[a], 14))

// CHECK-LABEL: absorb:
// CHECK-DAG: vadd.i64 d
// CHECK-DAG: vsri.64 d
// CHECK-NOT: adc
// CHECK: .Lfunc_end
void absorb(uint64_t *restrict s, const uint64_t *w, int n) {
  for (; n > 0; n--, w += 8) {
    STIR(0, 4, w[0]), STIR(1, 5, w[1]), STIR(2, 6, w[2]), STIR(3, 7, w[3]);
    STIR(0, 5, w[4]), STIR(1, 6, w[5]), STIR(2, 7, w[6]), STIR(3, 4, w[7]);
  }
}

// Each product needs its factor in the core.
// CHECK-LABEL: multiplied:
// CHECK-NOT: vadd.i64
// CHECK: .Lfunc_end
uint64_t multiplied(uint64_t h, const uint64_t *w, int n) {
  for (int i = 0; i < n; i++)
    h = TURN(h + w[i], 31) * 0x9e3779b97f4a7c15;
  return h;
}
