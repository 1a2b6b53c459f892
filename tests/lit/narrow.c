// RUN: %clang -O2 -mcpu=cortex-a9 -S %s -o - | FileCheck %s

// CHECK-LABEL: scaled_sample:
// CHECK-NOT: .f64
// CHECK: bx lr
float scaled_sample(int n) { return n * (1.0 / 8388608); }

// CHECK-LABEL: scaled_byte:
// CHECK-NOT: .f64
// CHECK: vdiv.f32
float scaled_byte(unsigned char n) { return n / 255.0; }

// A float would round the integer first.
// CHECK-LABEL: scaled_word:
// CHECK: vdiv.f64
float scaled_word(int n) { return n / 255.0; }

// CHECK-LABEL: cut_exactly:
// CHECK-NOT: .f64
// CHECK: vcvt.s32.f32
int cut_exactly(float x) { return x * 256.0; }

// The product of floats could round up to a whole number.
// CHECK-LABEL: cut_product:
// CHECK: vmul.f64
int cut_product(float x) { return x * 255.0; }

// CHECK-LABEL: whole_part:
// CHECK-NOT: floor
// CHECK: qsub
int whole_part(double x) { return __builtin_floor(x); }

// CHECK-LABEL: whole_double:
// CHECK: floor
double whole_double(double x) { return __builtin_floor(x); }
