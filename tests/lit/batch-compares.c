// RUN: %clang -O2 -S %s -o - | FileCheck %s
// RUN: %clang -O2 -mcpu=cortex-a9 -S %s -o - | not grep -E 'vmrs.(r|lr)'

void clip(int side);

// CHECK-LABEL: {{^}}outside:
// CHECK: vcmp.f64
// CHECK-NEXT: vmrs r
// CHECK-NEXT: vcmp.f64
// CHECK-NEXT: vmrs r
// CHECK-NOT: vcmp
// CHECK: .Lfunc_end
void outside(double x, double left, double right) {
  if (x < left)
    clip(-1);
  else if (x > right)
    clip(1);
}

// The call may turn on flush-to-zero mode.
// CHECK-LABEL: {{^}}across_a_call:
// CHECK: vmrs APSR
// CHECK: bl clip
// CHECK: vmrs APSR
void across_a_call(float x, float left, float right) {
  if (x < left)
    clip(-1);
  if (x > right)
    clip(1);
}

// CHECK-LABEL: {{^}}might_fault:
// CHECK: vmrs APSR
// CHECK: vldr
// CHECK: vmrs APSR
int might_fault(float x, const float *limit) { return x > 1 && x < *limit; }
