// RUN: %clang -O3 -S %s -o - | FileCheck %s

// CHECK-LABEL: five_taps:
// CHECK: vmlal.s16 q{{[0-9]+}}, d{{[0-9]+}}, d{{[0-7]}}[{{[0-3]}}]
void five_taps(int *restrict out, const short *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = 311 * in[i] - 1201 * in[i + 1] + 9001 * in[i + 2] -
             1203 * in[i + 3] + 313 * in[i + 4];
}

// Two factors leave registers enough.
// CHECK-LABEL: two_taps:
// CHECK-NOT: vmlal.s16 {{.*}}[
// CHECK: .Lfunc_end
void two_taps(int *restrict out, const short *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = 311 * in[i] - 1201 * in[i + 1];
}
