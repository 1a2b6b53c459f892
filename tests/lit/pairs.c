// RUN: %clang -mcpu=cortex-a9 -O2 -S %s -o - -mllvm -verify-machineinstrs \
// RUN:   | FileCheck %s

// CHECK-LABEL: turn:
// CHECK: vldr d{{[0-9]+}}, [r1]
// CHECK: vstr d{{[0-9]+}}, [r0]
void turn(float *to, const float *from, float c, float s) {
  float x = from[0], y = from[1];
  to[0] = x * c - y * s;
  to[1] = x * s + y * c;
}

// The first store may change what the second load reads.
// CHECK-LABEL: in_turn:
// CHECK-NOT: {{v(ld|st)r d}}
// CHECK: bx lr
void in_turn(float *to, const float *from, float c) {
  to[0] = from[0] * c;
  to[1] = from[1] * c;
}
