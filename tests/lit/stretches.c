// RUN: %clang -O3 -mcpu=cortex-a8 -S %s -o - | FileCheck %s
// RUN: %clang -Os -mcpu=cortex-a8 -S %s -o - | FileCheck %s --check-prefix=SMALL
// SMALL-NOT: vmrs r

#define TAP(i) left += x[2 * (i)] * w[i], right += x[2 * (i) + 1] * w[i];
#define TAPS(i) TAP(i) TAP(i + 1) TAP(i + 2) TAP(i + 3)

void emit(float left, float right);

// CHECK-LABEL: many_taps:
// CHECK-NOT: vmrs
// CHECK: v{{mul|mla}}.f32 d
// CHECK: vmrs
void many_taps(const float *x, const float *w) {
  float left = 0, right = 0;
  TAPS(0) TAPS(4) TAPS(8) emit(left, right);
}

// The guard and the comparison wait for FPSCR together.
// CHECK-LABEL: is_near:
// CHECK: v{{mul|mla}}.f32 d
// CHECK: vcmp.f32
// CHECK-NEXT: vmrs r{{[0-9]+}}, fpscr
int is_near(float x, float y, float z, float limit) {
  return x * x + y * y + z * z < limit;
}

// CHECK-LABEL: few_taps:
// CHECK-NOT: vmrs
void few_taps(const float *x, const float *w) {
  emit(x[0] * w[0], x[1]);
}

// Nothing keeps a product of constants behind the start of a guard, and then
// all guards of the function would fail.
// RUN: %clang -O3 -S %s -o /dev/null -Rpass-missed=cortune-guard-check 2>&1 \
// RUN:   | count 0
// CHECK-LABEL: from_constants:
static const float window[64] = {1, 2, 3};
void from_constants(float *restrict out, int start) {
  const float *k = window + start;
#pragma unroll
  for (int i = 0; i < 8; i++)
    out[i] =
        ((k[i] * k[i + 1] + k[i + 2]) * k[i + 3] - k[i + 4] * k[i + 5]) * k[i];
}

// CHECK-LABEL: constant_taps:
// CHECK: vmrs
void constant_taps(const float *x, int start) {
  const float *w = window + start;
  float left = 0, right = 0;
  TAPS(0) TAPS(4) TAPS(8) emit(left, right);
}

// So many pairs of stores that the packer's tables must grow.
// RUN: env MALLOC_PERTURB_=165 %clang -O3 -mcpu=cortex-a8 -S %s -o /dev/null
// CHECK-LABEL: many_stores:
// CHECK: vmrs
void many_stores(float *restrict out, const float *restrict x) {
#pragma unroll
  for (int i = 0; i < 100; i++)
    out[i] = x[i] * x[100];
}
