// DEFINE: %{compile} = %clang -O2 -S %s -mllvm -verify-machineinstrs \
// DEFINE:   -fno-caret-diagnostics -Rpass=cortune-modulo -Rpass-missed=cortune-modulo
// RUN: %{compile} -o %t.s 2>&1 | FileCheck %s
// RUN: FileCheck %s --check-prefix=CODE < %t.s
// RUN: %{compile} -o %t.s -mthumb -mcpu=cortex-a9 2>&1 | FileCheck %s
// RUN: FileCheck %s --check-prefix=CODE < %t.s
// RUN: %{compile} -o /dev/null -Os 2>&1 | FileCheck %s --check-prefix=SMALL
// RUN: %{compile} -o /dev/null -Xclang -load -Xclang %plugin \
// RUN:   -mllvm -cortune-set='cortune-modulo<max-size=4>' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LIMIT
#include <arm_neon.h>

// SMALL-NOT: stages {{[2-9]}}
// LIMIT: loop not pipelined: it has more than 4 instructions

#define PLAIN _Pragma("clang loop vectorize(disable) unroll(disable)")

static inline void step(int16_t *out, const int16_t *in) {
  int16x4_t x = vld1_s16(in);
  vst1_s16(out, vqrdmulh_s16(vqrshrn_n_s32(vmull_s16(x, x), 9), x));
}

// The kernel has no copies, and its store is for an earlier iteration than its
// load, which the prologue began.
// CODE-LABEL: apart:
// CODE: vld1.16
// CODE: Loop Header
// CODE-NOT: {{vorr|vmov|Spill}}
// CODE: vst1.16
// CODE: vst1.16
// CODE: .Lfunc_end
void apart(int16_t *restrict out, const int16_t *in, int n) {
  // CHECK: modulo.c:[[#@LINE+1]]:{{.*}} loop pipelined: interval {{[0-9.]+}} cycles, was {{[0-9.]+}} (resource bound {{[0-9]+}}, recurrence bound {{[0-9]+}}), stages {{[2-4]}}
  PLAIN for (int i = 0; i < n; i++) step(out + 4 * i, in + 4 * i);
}

void may_overlap(int16_t *out, const int16_t *in, int n) {
  // CHECK-NOT: modulo.c:[[#@LINE+1]]:{{.*}} stages {{[2-9]}}
  PLAIN for (int i = 0; i < n; i++) step(out + 4 * i, in + 4 * i);
}

void reads_ahead(int16_t *data, int n) {
  // CHECK: modulo.c:[[#@LINE+1]]:{{.*}} loop pipelined: {{.*}} stages {{[2-4]}}
  PLAIN for (int i = 0; i < n; i++) step(data + 4 * i, data + 4 * i + 8);
}

void reads_behind(int16_t *data, int n) {
  // CHECK-NOT: modulo.c:[[#@LINE+1]]:{{.*}} stages {{[2-9]}}
  PLAIN for (int i = 0; i < n; i++) step(data + 4 * i, data + 4 * i - 3);
}

static inline void restricted(int16_t *restrict out,
                              const int16_t *restrict in) {
  step(out, in);
}

void restrict_in_one_iteration(int16_t *out, const int16_t *in, int n) {
  // CHECK-NOT: modulo.c:[[#@LINE+1]]:{{.*}} stages {{[2-9]}}
  PLAIN for (int i = 0; i < n; i++) restricted(out + 4 * i, in + 4 * i);
}

unsigned no_trip_count(const unsigned *at) {
  unsigned hash = 0, word;
  PLAIN do {
    word = *at++;
    hash ^= word * word * word;
    // CHECK: modulo.c:{{.*}} loop pipelined: {{.*}} stages {{[2-4]}}
  }
  while (word != 0)
    ;
  return hash;
}

void forbidden(int16_t *restrict out, const int16_t *in, int n) {
  // CHECK: loop not pipelined: a pragma forbids it
#pragma clang loop pipeline(disable) unroll(disable)
  for (int i = 0; i < n; i++)
    step(out + 4 * i, in + 4 * i);
}

void with_assembly(int16_t *restrict out, const int16_t *in, int n) {
  // CHECK: loop not pipelined: nothing may move across its INLINEASM
  PLAIN for (int i = 0; i < n; i++) {
    step(out + 4 * i, in + 4 * i);
    __asm__ volatile("vmsr fpscr, %0" ::"r"(0));
  }
}

void with_call(void (*call)(int), int n) {
  // CHECK: loop not pipelined: it calls a function
  PLAIN for (int i = 0; i < n; i++) call(i);
}
