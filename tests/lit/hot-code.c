// RUN: %clang -Os -S %s -o - | FileCheck %s
// RUN: %clang -Oz -S %s -o - | FileCheck %s --check-prefix=SMALLEST
// SMALLEST-NOT: vrhadd

// CHECK-LABEL: declared:
// CHECK: vrhadd.u8
__attribute__((hot)) void declared(unsigned char *a, unsigned char *b, int n) {
  for (int i = 0; i < n; i++)
    a[i] = (a[i] + b[i] + 1) >> 1;
}

// CHECK-LABEL: usual:
// CHECK-NOT: vrhadd
void usual(unsigned char *a, unsigned char *b, int n) {
  for (int i = 0; i < n; i++)
    a[i] = (a[i] + b[i] + 1) >> 1;
}
