// No version is chosen by a factor's value, unless a pipeline asks for that.
// RUN: %clang -O2 -S %s -o - -Rpass=cortune-vectorize 2>&1 | FileCheck %s
// RUN: %clang -O2 -S %s -o - -Rpass=cortune-vectorize -Xclang -load -Xclang %plugin \
// RUN:   -mllvm -cortune-set='cortune-vectorize<narrow-factors=1>' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ASKED

// CHECK-NOT: {{fit 16 bits|vmul.i32}}
// CHECK: vmlal.s16
// CHECK-NOT: {{fit 16 bits|vmul.i32}}
// ASKED: for factors that fit 16 bits
void scale(int *restrict out, const short *in, int key, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * key;
}
