// RUN: %clang -O2 -S %s -o - | FileCheck %s

// An integer store next to a NEON store waits for it.
// CHECK-LABEL: five_words:
// CHECK-NOT: vst1
// CHECK: .Lfunc_end
void five_words(int *restrict out, const int *in) {
  out[0] = in[0] + 1, out[1] = in[1] + 2, out[2] = in[2] + 3,
  out[3] = in[3] + 4;
  out[4] = in[4] * in[5];
}

// CHECK-LABEL: four_words:
// CHECK: vst1
void four_words(int *restrict out, const int *in) {
  out[0] = in[0] + 1, out[1] = in[1] + 2, out[2] = in[2] + 3,
  out[3] = in[3] + 4;
}
