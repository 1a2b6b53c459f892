// RUN: %clang -O2 -S %s -o - | FileCheck %s
// RUN: %clang -O2 -S %s -o - -mfpu=vfpv3 | not grep vadd.i64
// RUN: %clang -O2 -S %s -o /dev/null -Rpass-missed=cortune-long-words 2>&1 | FileCheck %s --check-prefix=WHY
// RUN: %clang -O2 -fno-slp-vectorize -S -emit-llvm %s -o - | FileCheck %s --check-prefix=ORDER

#include <stdint.h>

#define TURN(x, k) ((x) >> (k) | (x) << (64 - (k)))
#define STIR(a, b, word) (s[a] += s[b] + (word), s[b] = TURN(s[b] ^ s[a], 14))

// CHECK-LABEL: absorb:
// CHECK-DAG: vadd.i64 q
// CHECK-DAG: vsri.64 q
// CHECK-DAG: vext.{{8|32}} q
// CHECK-NOT: adc
// CHECK: .Lfunc_end
void absorb(uint64_t *restrict s, const uint64_t *w, int n) {
  for (; n > 0; n--, w += 8) {
    STIR(0, 4, w[0]), STIR(1, 5, w[1]), STIR(2, 6, w[2]), STIR(3, 7, w[3]);
    STIR(0, 5, w[4]), STIR(1, 6, w[5]), STIR(2, 7, w[6]), STIR(3, 4, w[7]);
  }
}

// Each step needs the one before, so no two share a register.
// CHECK-LABEL: chained:
// CHECK-NOT: {{v.*64 q|adc}}
// CHECK: vsri.64 d
// CHECK-NOT: {{v.*64 q|adc}}
// CHECK: .Lfunc_end
void chained(uint64_t *restrict s, const uint64_t *w, int n) {
  for (; n > 0; n--, w += 8) {
    STIR(0, 1, w[0]), STIR(2, 3, s[1]), STIR(4, 5, s[3]), STIR(6, 7, s[5]);
    STIR(1, 0, s[7]), STIR(3, 2, s[0]), STIR(5, 4, s[2]), STIR(7, 6, s[4]);
  }
}

#define ROTATE(x, k) ((x) << (k) | (x) >> (32 - (k)))
#define COLUMN(k, bits)                                                        \
  {                                                                            \
    uint32_t x = ROTATE(s[k], bits), y = ROTATE(s[4 + k], bits - 7);           \
    uint32_t z = s[8 + k];                                                     \
    s[8 + k] = x ^ z << 1 ^ (y & z) << 2;                                      \
    s[4 + k] = y ^ x ^ (x | z) << 1;                                           \
    s[k] = z ^ y ^ (x & y) << 3;                                               \
  }

// CHECK-LABEL: like_columns:
// CHECK-DAG: vrev32.16 q
// CHECK-DAG: vsri.32 q
// CHECK-NOT: ror
// CHECK: .Lfunc_end
void like_columns(uint32_t *s, int n) {
  for (; n > 0; n--) {
    COLUMN(0, 16) COLUMN(1, 16) COLUMN(2, 16) COLUMN(3, 16)
    s[0] ^= n;
  }
}

// CHECK-LABEL: unlike_columns:
// CHECK-NOT: vsri
// CHECK: .Lfunc_end
// WHY: its rotations do not come in fours
void unlike_columns(uint32_t *s, int n) {
  for (; n > 0; n--) {
    COLUMN(0, 16) COLUMN(1, 17) COLUMN(2, 18) COLUMN(3, 19)
    s[0] ^= s[1], s[1] ^= s[2], s[2] ^= s[3];
  }
}

// In NEON each step would wait for the last; the core rotates for nothing.
// CHECK-LABEL: one_chain:
// CHECK-NOT: vsri
// CHECK: .Lfunc_end
// WHY: its words are as fast in core registers
#define STEP(a, b) (s[a] += s[b], s[b] = ROTATE(s[b] ^ s[a], 7))
void one_chain(uint32_t *s, int n) {
  for (; n > 0; n--) {
    STEP(0, 4), STEP(1, 5), STEP(2, 6), STEP(3, 7);
    STEP(0, 5), STEP(1, 6), STEP(2, 7), STEP(3, 4);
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

// The doubles may take the place of the words, so no load passes a store.
// ORDER-LABEL: @retyped(
// ORDER: phi ptr
// ORDER: load
// ORDER: store double 5.0
// ORDER: load
// ORDER: store double 1.5
// ORDER: ret void
void retyped(uint64_t *restrict s, const uint64_t *w, double *used, int n) {
  for (; n > 0; n--, w += 4, used += 4)
#pragma unroll
    for (int k = 0; k < 4; k++) {
      STIR(k, 4 + k, w[k]);
      used[k] = k + 0.5;
      STIR(4 + k, k, 0), STIR(k, 4 + k, 0);
    }
}
