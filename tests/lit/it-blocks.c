// DEFINE: %{compile} = %clang -mthumb -S %s -o - -mllvm -verify-machineinstrs
// RUN: %{compile} -O2 | FileCheck %s --check-prefixes=CHECK,FAST
// RUN: %{compile} -Os | FileCheck %s --check-prefixes=CHECK,SMALL
// RUN: %{compile} -Oz | FileCheck %s --check-prefixes=CHECK,SMALL

// CHECK-LABEL: minimum_and_maximum:
// CHECK: {{[[:space:]]it[te][[:space:]]}}
// CHECK-NOT: {{[[:space:]]it[te]*[[:space:]]}}
// CHECK: .Lfunc_end
void minimum_and_maximum(unsigned *p) {
  unsigned a = p[0], b = p[1];
  p[0] = a < b ? a : b;
  p[1] = a < b ? b : a;
}

// Equal keys do not make equal values, so these conditions must stay.
// CHECK-LABEL: by_other_keys:
// CHECK-DAG: {{mov(lt|ge)}}
// CHECK-DAG: {{mov(gt|le)}}
// CHECK: .Lfunc_end
void by_other_keys(int *p, int a, int b) {
  int x = p[0], y = p[1];
  p[0] = a < b ? x : y;
  p[1] = a > b ? x : y;
}

// At -Oz the add is first made a 16-bit adds, which must still convert.
// CHECK-LABEL: short_block:
// CHECK: {{[[:space:]]itt+[[:space:]]}}
// CHECK: addeq
// CHECK: .Lfunc_end
void short_block(int *p, int flag, int x) {
  if (flag == 3)
    p[0] = x + 1;
  p[2] = 0;
}

// FAST-LABEL: long_block:
// FAST: {{[[:space:]]itttt[[:space:]]}}
// SMALL-LABEL: long_block:
// SMALL-NOT: {{[[:space:]]it[te]*[[:space:]]}}
// SMALL: .Lfunc_end
void long_block(volatile char *p, int flag, int x) {
  if (__builtin_expect_with_probability(flag == 3, 1, 0.8))
    p[0] = x, p[4] = x, p[8] = x, p[12] = x, p[16] = x;
  p[2] = x;
}
