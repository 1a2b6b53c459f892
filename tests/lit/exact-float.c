// RUN: %clang -O3 -S %s -o - -Rpass=cortune-guard-check 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK <%t
// RUN: %clang -O3 -S -ffast-math %s -o - | not grep 'vmrs r'

// CHECK-LABEL: scale:
// CHECK: flush flags are clear
// CHECK: vmul.f32 q
// CHECK: were denormals flushed?
// REMARK: all operations are within their guards
void scale(float *restrict out, const float *in, float k, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * k;
}

// Every result is exact and normal.
// CHECK-LABEL: convert:
// CHECK-NOT: fpscr
// CHECK: vcvt.f32.s32 q
// CHECK-NOT: fpscr
// CHECK: .Lfunc_end
void convert(float *out, const short *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * (1.0f / 32768);
}

// Results are normal, but depend on the rounding mode.
// CHECK-LABEL: rounded:
// CHECK: vmrs {{.*}}, fpscr
// CHECK-NOT: flushed
// CHECK: .Lfunc_end
void rounded(float *out, const short *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * 0.1f;
}

// CHECK-LABEL: tiny:
// CHECK: were denormals flushed?
void tiny(float *out, const short *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * 1e-36f;
}

// LLVM's vectoriser would compare these without a guard.
// CHECK-LABEL: sometimes_greater:
// CHECK: flush flags are clear
// CHECK: vcgt.f32
// CHECK: were denormals flushed?
void sometimes_greater(int *restrict out, const float *a, const float *b,
                       int n) {
  for (int i = 0; i < n; i++)
    if (a[i] > b[i])
      out[i] = i;
}

// CHECK-NOT: cortune.guarded
