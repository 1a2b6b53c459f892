// RUN: %clang -O3 -S %s -o - | FileCheck %s

// Words go from their lanes to memory, not through core registers.
// CHECK-LABEL: spread:
// CHECK-NOT: vmov r
// CHECK: vst1.32 {d{{[0-9]+}}[1]}
// CHECK-NOT: vmov r
void spread(int *restrict out, const int *restrict in, int n, int step) {
  for (int i = 0; i < n; i++)
    out[i * step] = in[i];
}
