// RUN: %clang -O3 -S %s -o - -Rpass=cortune-vectorize \
// RUN:   -Rpass-missed=cortune-vectorize 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK <%t
// RUN: %clang -Os -S %s -o - -Rpass-missed=cortune-vectorize 2>&1 >%t.s \
// RUN:   | FileCheck %s --check-prefix=SMALL
// SMALL: which -Os does not allow

// Debug information does not change the code.
// RUN: %clang -O3 -c %s -o %t.o && %clang -O3 -g -c %s -o %t.g.o
// RUN: llvm-objcopy -O binary -j .text %t.o %t.bin
// RUN: llvm-objcopy -O binary -j .text %t.g.o %t.g.bin
// RUN: cmp %t.bin %t.g.bin

// RUN: %clang -O3 -S -mno-implicit-float %s -o - | not grep 'q[0-9]'

#include <stdint.h>

// The weights sum to 255, so sixteen bits hold the blend.
// CHECK-LABEL: blend:
// CHECK: vmlal.u8
// CHECK-NOT: .{{[isu]}}32 q
// CHECK: .Lfunc_end
void blend(uint8_t *restrict d, const uint8_t *s, const uint8_t *a, int n) {
  for (int i = 0; i < n; i++)
    d[i] = (s[i] * a[i] + d[i] * (255 - a[i])) / 255;
}

// CHECK-LABEL: packed:
// CHECK: vld4.8
void packed(uint8_t *restrict out, const uint32_t *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = ((in[i] >> 16 & 255) + (in[i] >> 8 & 255) + (in[i] & 255)) / 3;
}

// CHECK-LABEL: gain:
// CHECK-NOT: vmul.i32
// CHECK: vmull.s16
// CHECK-NOT: vmul.i32
// REMARK: vectorize.c:[[#@LINE+2]]:{{.*}} vectorised
void gain(int16_t *samples, int factor, int n) {
  for (int i = 0; i < n; i++)
    samples[i] = samples[i] * factor >> 8;
}

// CHECK-LABEL: far_apart:
// CHECK: vld1
void far_apart(int *v, int n) {
  for (int i = 0; i < n; i++)
    v[i + 64] = v[i] * 3;
}

// CHECK-LABEL: close_together:
// CHECK-NOT: vld1.{{.*}}, d
// CHECK: .Lfunc_end
// REMARK: vectorize.c:[[#@LINE+2]]:{{.*}} needs the result of the one before
void close_together(int *v, int n) {
  for (int i = 0; i < n; i++)
    v[i + 1] = v[i] * 3;
}

// CHECK-LABEL: filter:
// CHECK: vmlal.s16
// CHECK: vqshrn.s32
// REMARK: vectorize.c:[[#@LINE+2]]:{{.*}} vectorised the outer loop
void filter(int16_t *out, const int16_t *in, const int16_t *c, int m, int n) {
  for (int i = 0; i < n; i++) {
    int sum = 0;
    for (int tap = 0; tap < m; tap++)
      sum += in[i + tap] * c[tap];
    sum >>= 15;
    out[i] = sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum;
  }
}

// REMARK: vectorize.c:[[#@LINE+4]]:{{.*}} sums 4 rows at a time
void rows(int *restrict out, const int8_t *w, const int8_t *x, int m, int n) {
  for (int row = 0; row < m; row++) {
    int sum = 0;
    for (int i = 0; i < n; i++)
      sum += w[row * n + i] * x[i];
    out[row] = sum;
  }
}

// CHECK-LABEL: {{^}}wanted_load:
// CHECK: vld1
// REMARK: vectorize.c:[[#@LINE+2]]:{{.*}} vectorised
void wanted_load(int *restrict out, const int *wanted, const int *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = wanted[i] ? in[i] : 0;
}

// CHECK-LABEL: forbidden:
// CHECK-NOT: vld1
// CHECK: .Lfunc_end
// REMARK: vectorize.c:[[#@LINE+3]]:{{.*}} a pragma decides
void forbidden(uint8_t *v, int n) {
#pragma clang loop vectorize(disable)
  for (int i = 0; i < n; i++)
    v[i] += 1;
}

// CHECK-LABEL: column:
// CHECK-NOT: vmov.u16
// CHECK: vst1.16 {d{{[0-9]+}}[3]}
// CHECK-NOT: vmov.u16
// CHECK: .Lfunc_end
void column(int16_t *restrict out, const int16_t *a, const int16_t *b, int n) {
  for (int i = 0; i < n; i++)
    out[64 * i] = (a[i] * b[i] + a[i] * 77 - b[i] * 99) >> 15;
}
