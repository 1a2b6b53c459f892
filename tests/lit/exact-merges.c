// Without our passes that choose registers and orders, this is code on which
// LLVM's load/store optimiser overwrites a live base.
// RUN: %stock-clang -O2 -S -emit-llvm %s -o %t.ll
// RUN: not --crash llc -verify-machineinstrs %t.ll -o /dev/null
// RUN: %llc %t.ll -o - -cortune-set='cortune-features<off>' -cortune-set='cortune-source-order<off>' \
// RUN:   -cortune-set='cortune-pressure<off>' -cortune-set='cortune-rename<off>' | FileCheck %s

// CHECK: add r3, r2, #128
// CHECK: r2, #160

typedef struct {
  double i, j, k, r;
} Rotor;

static inline Rotor times(const Rotor *a, const Rotor *b) {
  return (Rotor){-a->k * b->j + a->i * b->r + a->j * b->k + a->r * b->i,
                 a->j * b->r + a->k * b->i + a->r * b->j - a->i * b->k,
                 a->i * b->j + a->k * b->r - a->j * b->i + a->r * b->k,
                 -a->i * b->i - a->k * b->k + a->r * b->r - a->j * b->j};
}

__attribute__((noinline)) void all(Rotor *out, const Rotor *a, const Rotor *b) {
  out[0] = times(&a[0], &b[0]);
  out[1] = times(&a[1], &b[1]);
  out[2] = times(&a[0], &b[2]);
  out[3] = times(&a[1], &b[3]);
  out[4] = times(&a[0], &b[4]);
  out[5] = times(&a[1], &b[5]);
}
