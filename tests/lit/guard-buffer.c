// RUN: %clang -O2 -S -emit-llvm %s -o - | FileCheck %s

// Two guards share a slot.
// CHECK-LABEL: @leaf(
// CHECK: alloca [1024 x i8]
// CHECK-NOT: {{alloca|stacksave}}
// CHECK: "vmsr fpscr, $0", "r,~{fpscr_nzcv}
void leaf(float *a, float *b, float gain, int n, int m) {
  for (int i = 0; i < n; i++)
    a[i] *= gain;
  for (int i = 0; i < m; i++)
    b[i] += gain;
}

// CHECK-LABEL: @caller(
// CHECK: llvm.stacksave
// CHECK-NEXT: alloca [1024 x i8]
// CHECK: llvm.stackrestore
// CHECK: call void @other(
void other(void);
void caller(float *a, float gain, int n) {
  for (int i = 0; i < n; i++)
    a[i] *= gain;
  other();
}

// The frame pointer is the user's.
// CHECK-LABEL: @with_assembly(
// CHECK-NOT: alloca
void with_assembly(float *a, float gain, int n) {
  for (int i = 0; i < n; i++)
    a[i] *= gain;
  other();
  __asm__ volatile("" ::: "r7", "r11");
}
