// RUN: %clang -O2 -S %s -o - | FileCheck %s

// CHECK-LABEL: by_mask:
// CHECK: usat r0, #8, r0
unsigned char by_mask(int x) { return x & ~255 ? -x >> 31 : x; }

// Above the range this gives -1, not 255.
// CHECK-LABEL: by_mask_wide:
// CHECK-NOT: usat
int by_mask_wide(int x) { return x & ~255 ? -x >> 31 : x; }

// CHECK-LABEL: offset:
// CHECK: qadd
// CHECK-NEXT: ssat r0, #8, r0
// CHECK-NEXT: bx lr
int offset(int x) { return (x < -148 ? -148 : x > 107 ? 107 : x) + 20; }

// CHECK-LABEL: odd_range:
// CHECK-NOT: sat
// CHECK: .Lfunc_end
int odd_range(int x) { return (x < -148 ? -148 : x > 108 ? 108 : x) + 20; }
