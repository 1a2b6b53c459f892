// RUN: %clang -fno-pic -O2 -S -emit-llvm -Xclang -disable-llvm-passes %s -o - \
// RUN:   | %opt -passes='always-inline,function(sroa,loop-rotate,instcombine<no-verify-fixpoint>,cortune-align)' \
// RUN:   | llc | FileCheck %s
// RUN: %clang -O2 -S %s -o - -mcpu=cortex-a9 | FileCheck %s --check-prefix=A9
// RUN: %clang -O3 -S %s -o - | FileCheck %s --check-prefix=WHOLE
// RUN: %clang -Os -S %s -o - | FileCheck %s --check-prefix=SMALL
#include <arm_neon.h>

// CHECK-LABEL: promised:
// CHECK: vld1.8 {{.*}}:128]
// CHECK: vst1.8 {{.*}}:128]
void promised(uint8_t *out, const uint8_t *in, int blocks) {
  out = __builtin_assume_aligned(out, 16);
  in = __builtin_assume_aligned(in, 16);
  for (; blocks > 0; blocks--, in += 16, out += 16)
    vst1q_u8(out, ~vld1q_u8(in));
}

// CHECK-LABEL: steps_out_of_line:
// CHECK-NOT: :128]
// CHECK: .Lfunc_end
void steps_out_of_line(uint8_t *p, int blocks) {
  p = __builtin_assume_aligned(p, 16);
  for (; blocks > 0; blocks--, p += 20)
    vst1q_u8(p, ~vld1q_u8(p));
}

uint8_t own[256];
extern uint8_t foreign[256];

// CHECK-LABEL: raised:
// CHECK: vld2.8 {{.*}}:128]
uint8x8_t raised(int block) { return vld2_u8(own + 16 * block).val[1]; }

// CHECK-LABEL: not_raised:
// CHECK-NOT: :128]
// CHECK: .Lfunc_end
uint8x8_t not_raised(int block) { return vld2_u8(foreign + 16 * block).val[1]; }

// CHECK-LABEL: tested:
// CHECK: tst {{.*}}, #15
// CHECK-DAG: vst1.8 {{.*}}:128]
// CHECK-DAG: vst1.8 {{.*}}, [{{r[0-9]+|lr}}]
// A9-LABEL: tested:
// A9: tst {{.*}}, #7
// A9: vst1.8 {{.*}}:64]!
// SMALL-LABEL: tested:
// SMALL-NOT: :128]
// SMALL: .Lfunc_end
void tested(uint8_t *out, const uint8_t *in, int blocks) {
  for (; blocks > 0; blocks--, in += 16, out += 16)
    vst1q_u8(out, ~vld1q_u8(in));
}

// The loop for short data may take over from the one that prefetches.
// WHOLE-LABEL: handed_over:
// WHOLE-NOT: vld1.32 {{.*}}, [{{[a-z0-9]+}}]!
// WHOLE: .Lfunc_end
void handed_over(int *restrict out, const int *a, const int *b, int n) {
  out = __builtin_assume_aligned(out, 16);
  a = __builtin_assume_aligned(a, 16);
  b = __builtin_assume_aligned(b, 16);
  for (int i = 0; i < n; i++)
    out[i] = a[i] + b[i];
}
