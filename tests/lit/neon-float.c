// RUN: %clang -O2 -S %s -o - | FileCheck %s
// RUN: %clang -O2 -S %s -o - -ffast-math | FileCheck %s --check-prefix=FAST
// RUN: %clang -O2 -S %s -o - -mcpu=cortex-a9 | not grep 'vmrs.*r[0-9]'
// RUN: %clang -Os -S %s -o - | not grep 'vmrs.*r[0-9]'
// RUN: %clang -O2 -S %s -o - -mfpu=vfpv3 | not grep 'f32.*d[0-9]'

// CHECK-LABEL: smooth:
// CHECK-DAG: vmul.f32 d
// CHECK-DAG: vmrs {{.*}} flushed
// CHECK-DAG: {{vm(ul|la).f32 s}}
// FAST-LABEL: smooth:
// FAST-NOT: {{vmrs|vmul.f32 s}}
// FAST: .Lfunc_end
void smooth(float *out, const float *in, float k, int n) {
  float y = 0;
  for (int i = 0; i < n; i++)
    out[i] = y += k * (in[i] - y);
}

// CHECK-LABEL: decides_a_store:
// CHECK-NOT: vmul.f32 d
// CHECK: .Lfunc_end
void decides_a_store(float *out, const float *in, float k, int n) {
  float y = 0;
#pragma clang loop vectorize(disable)
  for (int i = 0; i < n; i++) {
    y += k * (in[i] - y);
    if (y > 0)
      out[i] = y;
  }
}

long lrintf(float);

// CHECK-LABEL: rounded:
// CHECK: vcvtr.s32.f32
long rounded(float x) { return lrintf(x); }

long long llrintf(float);

// CHECK-LABEL: rounded_long:
// CHECK: llrintf
long long rounded_long(float x) { return llrintf(x); }
