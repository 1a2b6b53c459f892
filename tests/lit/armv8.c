// RUN: %clang -O3 -mcpu=cortex-a53 -mfpu=crypto-neon-fp-armv8 -S %s -o - \
// RUN:   -Xclang -default-function-attr -Xclang cortune-any-set | FileCheck %s

#include <arm_neon.h>

// These have no condition after their last source.
// CHECK-LABEL: unconditional:
// CHECK-DAG: aese.8
// CHECK-DAG: vmaxnm.f32 q
void unconditional(uint8_t *block, const uint8_t *keys, float *x, int n) {
  for (int i = 0; i < n; i++) {
    vst1q_u8(block + 16 * i,
             vaeseq_u8(vld1q_u8(block + 16 * i), vld1q_u8(keys)));
    vst1q_f32(x + 4 * i, vmaxnmq_f32(vld1q_f32(x + 4 * i), vld1q_f32(x)));
  }
}

// CHECK-LABEL: limited:
// CHECK-NOT: vminnm.f32 {{[dq]}}
void limited(float *restrict out, const float *a) {
  for (int i = 0; i < 4; i++)
    out[i] = a[i] < 0.5f ? a[i] : 0.5f;
}

// CHECK-LABEL: only_compared:
// CHECK: vcgt.f32 q
void only_compared(int *restrict out, const float *a) {
  for (int i = 0; i < 4; i++)
    out[i] = a[i] < 0.5f;
}

// A comparison would let -0 through.
// CHECK-LABEL: clamped:
// CHECK: vminnm.f32 s
// CHECK: vmaxnm.f32 s
float clamped(float x) { return __builtin_fmaxf(__builtin_fminf(x, 1), 0); }

// CHECK: .code 16
// CHECK-NEXT: .thumb_func
// CHECK-NEXT: rounded:
// CHECK: vcvta.s32.f32
long rounded(float x) { return __builtin_lroundf(x); }

// The guard catches a denormal, unless the VFP would flush it too.
// CHECK-LABEL: floors:
// CHECK: vmrs
// CHECK: vcvtm.s32.f32 q
void floors(int *restrict out, const float *a, int n) {
  for (int i = 0; i < n; i++)
    out[i] = (int)__builtin_floorf(a[i]);
}
