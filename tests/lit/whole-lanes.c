// Vector code that LLVM would spell in a longer way.
// RUN: %clang -O3 -S %s -o - | FileCheck %s

// CHECK-LABEL: mono:
// CHECK-NOT: veor
// CHECK: vshrn.i32 {{.*}}, #1
// CHECK-NOT: veor
void mono(short *restrict out, const short *in) {
  for (int i = 0; i < 1024; i++)
    out[i] = (in[2 * i] + in[2 * i + 1]) / 2;
}

// CHECK-LABEL: ones:
// CHECK: vcnt.8
// CHECK-NOT: vmovn
// CHECK: vpadal
int ones(const unsigned *words) {
  int sum = 0;
  for (int i = 0; i < 1024; i++)
    sum += __builtin_popcount(words[i]);
  return sum;
}

// CHECK-LABEL: positive:
// CHECK-NOT: vshl
// CHECK: vmovn.i16
// CHECK-NOT: vshl
void positive(char *restrict out, const char *in, const int *signs) {
  for (int i = 0; i < 1024; i++) {
    const char value = in[i];
    out[i] = signs[i] < 7 ? 0 : value;
  }
}

// CHECK-LABEL: quantised:
// CHECK: vmull.s8
int quantised(const signed char *weights, const signed char *in, int offset) {
  int sum = 0;
  for (int i = 0; i < 1024; i++)
    sum += weights[i] * (in[i] + offset);
  return sum;
}

// No denormal changes the outcome, so there is no guard.
// CHECK-LABEL: above_half:
// CHECK-NOT: fpscr
// CHECK: vc{{gt|lt}}.f32
// CHECK-NOT: fpscr
int above_half(const float *in) {
  int count = 0;
  for (int i = 0; i < 1024; i++)
    count += in[i] > 0.5f;
  return count;
}

// CHECK-LABEL: above_zero:
// CHECK: fpscr
int above_zero(const float *in) {
  int count = 0;
  for (int i = 0; i < 1024; i++)
    count += in[i] > 0;
  return count;
}
