// Under a sanitizer the IR passes leave a function as clang would.
// DEFINE: %{flags} = -O2 -S -emit-llvm %s -o - -Xclang -fsanitize=
// RUN: %clang %{flags}address | FileCheck %s
// RUN: %clang %{flags}kernel-address | FileCheck %s
// RUN: %clang %{flags}thread | FileCheck %s
// RUN: %clang %{flags}type | FileCheck %s
// RUN: %clang -O2 -S -emit-llvm %s -o - | FileCheck %s --check-prefix=PLAIN

// CHECK-NOT: llvm.arm.neon
// CHECK: call void @__{{a|t|ty}}san_
// CHECK-NOT: llvm.arm.neon
// PLAIN: llvm.arm.neon.vld3
void gray(unsigned char *restrict out, const unsigned char *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = (77 * in[3 * i] + 150 * in[3 * i + 1] + 29 * in[3 * i + 2]) >> 8;
}
