// RUN: %clang -O2 -mcpu=cortex-a8 -S %s -o - | FileCheck %s
// RUN: %clang -O2 -mcpu=cortex-a8 -mfpu=vfpv3 -S %s -o - \
// RUN:   | FileCheck %s --check-prefix=NO-NEON
// NO-NEON-NOT: {{vdup|vorr}}

// CHECK-LABEL: alone:
// CHECK: vdup.32 d0, d1[0]
float alone(float a, float b, float c) { return c; }

// The other half of the register is needed.
// CHECK-LABEL: beside:
// CHECK: vmov.f32 s0, s2
void take(float, float);
void beside(float a, float b, float c) { take(c, b); }
