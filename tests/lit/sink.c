// RUN: %clang -O2 -S %s -o - -mllvm -verify-machineinstrs | FileCheck %s

double step(double);

// CHECK-LABEL: with_call:
// CHECK-NOT: vpush
// CHECK: bl step
double with_call(double x, int n) {
  for (int i = 0; i < n; i++)
    x = step(x * 1.37);
  return x;
}

// CHECK-LABEL: without_call:
// CHECK: vldr
// CHECK: Loop Header
// CHECK-NOT: vldr
// CHECK: .Lfunc_end1
double without_call(double x) {
  while (x < 9)
    x = x * 1.37;
  return x;
}
