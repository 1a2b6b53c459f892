// RUN: %clang -O3 -S %s -o - | FileCheck %s
// RUN: %clang -O3 -S %s -o - -Xclang -load -Xclang %plugin \
// RUN:   -mllvm -cortune-set='cortune-vectorize<off>' \
// RUN:   -mllvm -cortune-set='cortune-exact-compares<off>' | FileCheck %s
// RUN: %clang -O3 -ffast-math -S %s -o - | FileCheck %s --check-prefix=FAST

// CHECK-LABEL: with_each_other:
// CHECK-NOT: vcgt.f32
// FAST-LABEL: with_each_other:
// FAST: vcgt.f32
// FAST-LABEL: with_a_constant:
void with_each_other(int *restrict out, const float *a, const float *b) {
  out[0] = a[0] > b[0];
  out[1] = a[1] > b[1];
  out[2] = a[2] > b[2];
  out[3] = a[3] > b[3];
}

// CHECK-LABEL: with_a_constant:
// CHECK: vcgt.f32
void with_a_constant(int *restrict out, const float *a) {
  out[0] = a[0] > 0.5f;
  out[1] = a[1] > 0.5f;
  out[2] = a[2] > 0.5f;
  out[3] = a[3] > 0.5f;
}

// CHECK-LABEL: in_a_loop:
// CHECK-NOT: vcgt.f32
void in_a_loop(int *restrict out, const float *a, const float *b, int n) {
#pragma clang loop interleave_count(2)
  for (int i = 0; i < n; i++)
    out[i] = a[i] > b[i];
}

// CHECK-LABEL: of_two_lanes:
// CHECK-NOT: vadd.f32 {{[dq]}}
typedef float four __attribute__((vector_size(16)));
float of_two_lanes(four a, four b) { return a[1] + b[1]; }

// Only the SLP vectoriser is skipped.
// CHECK-LABEL: still_optimised:
// CHECK: vcvtr
long still_optimised(const float *a, const float *b) {
  return (a[0] > b[0]) + (a[1] > b[1]) + __builtin_lrintf(a[2]);
}
