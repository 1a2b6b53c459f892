// A few float operations get a guard that reads FPSCR once.
// RUN: %clang -O2 -S %s -o - -mllvm -verify-machineinstrs | FileCheck %s
// RUN: %clang -O2 -mcpu=cortex-a9 -S %s -o - | FileCheck %s --check-prefix=A9
// A9-NOT: vmrs

// CHECK-LABEL: {{^}}apart:
// CHECK-NOT: vmrs
// CHECK: vmul.f32 d
// CHECK: vmrs {{r[0-9]+|lr}}, fpscr
// CHECK-NOT: {{vmrs|vmsr}}
// CHECK: {{pop|bx}}
// CHECK: vmul.f32 s
void apart(float *restrict out, const float *x, const float *y) {
  out[0] = x[0] * x[1] + x[2] * x[3];
  out[1] = y[0] * y[1] - y[2] * y[3];
}

// A second run could read what the first has stored.
// CHECK-LABEL: {{^}}may_overlap:
// CHECK-NOT: vmrs
void may_overlap(float *out, const float *x, const float *y) {
  out[0] = x[0] * x[1] + x[2] * x[3];
  out[1] = y[0] * y[1] - y[2] * y[3];
}

// Stores that all come last wait for the check, and then go out together.
// CHECK-LABEL: {{^}}stores_last:
// CHECK-NOT: vst
// CHECK: vmrs {{r[0-9]+|lr}}, fpscr
// CHECK: vstr d
void stores_last(float *out, const float *x, const float *y) {
  const float first = x[0] * y[0] + x[2] * y[2];
  const float second = x[1] * y[1] + x[3] * y[3];
  out[0] = first;
  out[1] = second;
}

// Only the first stores of a long run are copied.
// CHECK-LABEL: {{^}}long_run:
// CHECK: vmrs {{r[0-9]+|lr}}, fpscr
// CHECK: #508
// CHECK-NOT: #508
// CHECK: .Lfunc_end
void long_run(float *out, const float *x, const float *y) {
  const float first = x[0] * y[0] + x[2] * y[2];
  const float second = x[1] * y[1] + x[3] * y[3];
#pragma unroll
  for (int i = 0; i < 32; i++)
    out[4 * i + 3] = i % 2 ? first : second;
}
