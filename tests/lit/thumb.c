// DEFINE: %{open} = -Xclang -default-function-attr -Xclang cortune-any-set
// RUN: %clang -O2 %{open} -mllvm -verify-machineinstrs -S %s -o - | FileCheck %s
// RUN: %clang -Os %{open} -S %s -o - | FileCheck %s --check-prefix=SMALL
// RUN: %clang -Oz -moutline %{open} -S %s -o - | not grep 'b.shared'
// RUN: %clang -O2 -S %s -o - | not grep thumb_func
// RUN: %clang -O2 %{open} -fno-omit-frame-pointer -S %s -o - \
// RUN:   | not grep thumb_func

int elsewhere(int);
int puts(const char *);
__attribute__((weak)) void optional(void);

// CHECK: .thumb_func
// CHECK-NEXT: calls:
// CHECK: blx elsewhere
int calls(int x) { return x ? elsewhere(x) + 1 : 0; }

// CHECK: .code 32
// CHECK-NEXT: computes:
// SMALL: .thumb_func
// SMALL: .thumb_func
// SMALL-NEXT: computes:
void computes(short *x, int n) {
  for (int i = 0; i < n; i++)
    x[i] *= 3;
}

// CHECK: .code 32
// CHECK-NEXT: jumps:
int jumps(int x) { return elsewhere(x + 1); }

// CHECK: .thumb_func
// CHECK-NEXT: jumps_to_library:
int jumps_to_library(const char *text) { return puts(text + 1); }

// CHECK: .code 32
// CHECK-NEXT: holds_assembly:
void holds_assembly(void) { __asm__("rsc r0, r0, r0" ::: "r0"); }

// CHECK: .code 32
// CHECK-NEXT: names_r7:
int names_r7(int n) {
  char text[n];
  register int kept __asm__("r7") = n;
  __asm__ volatile("" : "+r"(kept));
  return puts(text) + kept;
}

// CHECK: .code 32
// CHECK-NEXT: reaches_r7:
int reaches_r7(int n) {
  char text[n];
  register long long kept __asm__("r6") = n;
  __asm__ volatile("" : "+r"(kept));
  return puts(text) + (kept >> 32);
}

// CHECK: .code 32
// CHECK-NEXT: needs_arm_constant:
void needs_arm_constant(void) { __asm__("@ %0" ::"I"(0xf000000f)); }

unsigned generated[2];

// CHECK: .thumb_func
// CHECK-NEXT: calls_array:
// CHECK: blx generated
int calls_array(void) { return ((int (*)(void))generated)() + 1; }

// CHECK: .code 32
// CHECK-NEXT: jumps_to_array:
int jumps_to_array(void) { return ((int (*)(void))generated)(); }

// CHECK: .code 32
// CHECK-NEXT: calls_weak:
int calls_weak(void) {
  optional();
  return 1;
}

// CHECK: .code 32
// CHECK-NEXT: placed:
__attribute__((section(".sram"))) int placed(int x) { return x + 1; }

// The outliner would end their common part with a jump.
int shared(int, int, int, int);
int first(int x) { return shared(1, 2, 3, 4) * 3 + x; }
int second(int x) { return shared(1, 2, 3, 4) * 5 + x; }
int third(int x) { return shared(1, 2, 3, 4) * 7 + x; }
