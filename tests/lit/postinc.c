// RUN: %clang -O2 -S -fno-unroll-loops %s -o - -Xclang -load -Xclang %plugin \
// RUN:   -mllvm -cortune-set='cortune-prefetch<off>' | FileCheck %s
// RUN: %clang -O2 -S -fno-unroll-loops %s -o - -Xclang -load -Xclang %plugin \
// RUN:   -mllvm -cortune-set='cortune-prefetch<off>' -mthumb -mcpu=cortex-a9 \
// RUN:   | FileCheck %s
// RUN: %clang -O2 -S %s -o /dev/null -Rpass-missed=cortune-postinc 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK
#include <arm_neon.h>

int u[4096], v[4096], w[4096];
double x[4096], y[4096], z[4096];

// CHECK-LABEL: global_vectors:
// CHECK: Loop Header
// CHECK-NOT: {{[[:space:]](add|mov)}}
// CHECK: vld1.32 {{.*}}]!
// CHECK-NOT: {{[[:space:]](add|mov)}}
// CHECK: vst1.32 {{.*}}]!
// CHECK-NOT: {{[[:space:]](add|mov)}}
// CHECK: bne
void global_vectors(void) {
  for (int i = 0; i < 4096; i += 4)
    vst1q_s32(w + i, vld1q_s32(u + i) - vld1q_s32(v + i));
}

// CHECK-LABEL: global_doubles:
// CHECK: vldmia {{r[0-9]+|lr}}!
// CHECK: vstmia {{r[0-9]+|lr}}!
void global_doubles(void) {
  for (int i = 0; i < 4096; i++)
    z[i] = x[i] - y[i];
}

// CHECK-LABEL: in_place:
// CHECK: Loop Header
// CHECK-NOT: {{[[:space:]](add|mov)}}
// CHECK: bne
void in_place(uint8_t *p, int blocks) {
  for (int i = 0; i < blocks; i++) {
    uint8x16x3_t high = vld3q_u8(p + 96 * i + 48);
    uint8x16x3_t low = vld3q_u8(p + 96 * i);
    low.val[0] += high.val[1];
    high.val[0] += low.val[1];
    vst3q_u8(p + 96 * i, low);
    vst3q_u8(p + 96 * i + 48, high);
  }
}

// CHECK-LABEL: backwards:
// CHECK: vld1.32 {{.*}}], {{r[0-9]+|lr}}
// CHECK: vst1.32 {{.*}}], {{r[0-9]+|lr}}
void backwards(int *out, const int *in, int blocks) {
  while (blocks--)
    vst1q_s32(out + 4 * blocks, ~vld1q_s32(in + 4 * blocks));
}

// REMARK: postinc.c:[[#@LINE+2]]:{{.*}} no access of every iteration
void scattered(int *out, int n) {
  for (int i = 0; i < n; i++)
    vst1q_s32(out + (i ^ 85), vdupq_n_s32(i));
}

void report(void);

// REMARK: postinc.c:[[#@LINE+2]]:{{.*}} it calls a function
void with_call(int *out, int n) {
  for (int i = 0; i < n; i++) {
    vst1q_s32(out + 4 * i, vdupq_n_s32(i));
    report();
  }
}
