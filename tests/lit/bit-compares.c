// RUN: %clang -O3 -mcpu=cortex-a8 -S %s -o - | FileCheck %s
// RUN: %clang -O3 -mcpu=cortex-a9 -S %s -o - | FileCheck %s --check-prefix=VFP
// RUN: %clang -O3 -mcpu=cortex-a8 -fdenormal-fp-math=preserve-sign -S %s -o - \
// RUN:   | FileCheck %s --check-prefix=VFP

// CHECK-LABEL: loaded:
// CHECK-NOT: vcmp
// VFP-LABEL: loaded:
// VFP: vcmp
// VFP-LABEL: computed:
void loaded(float *curve, int n, float limit) {
#pragma clang loop vectorize(disable)
  for (int i = 0; i < n; i++)
    if (curve[i] > limit)
      curve[i] = limit;
}

// CHECK-LABEL: computed:
// CHECK: vcmp
void computed(float *curve, int n, float limit) {
  for (int i = 0; i < n; i++)
    if (curve[i] * curve[i] > limit)
      curve[i] = limit;
}
