// RUN: %clang -O2 -S -emit-llvm %s -o - | FileCheck %s
// RUN: %clang --target=armv6-linux-gnueabihf -mcpu=arm1176jzf-s -mfpu=vfp \
// RUN:   -O2 -S -emit-llvm %s -o - | FileCheck %s --check-prefix=OTHER

// A fused multiply-add would keep the 2^-24 that rounding the product drops.
// CHECK-LABEL: @folded
// CHECK: ret float 0.0
// OTHER-LABEL: @folded
// OTHER: ret float 0x3E70000000000000
static float multiply_add(float a, float b, float c) { return a * b + c; }
float folded(void) {
  return multiply_add(1 + 0x1p-12f, 1 + 0x1p-12f, -(1 + 0x1p-11f));
}
