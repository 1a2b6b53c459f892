// Dividing lanes between a vld3 and a vst3 leaves enough registers for both.
// RUN: %clang -O3 -mcpu=cortex-a9 -mthumb \
// RUN:   -mllvm '-cortune-set=cortune-interleave<min-speedup=0>' -S %s -o - | FileCheck %s

// CHECK: vld3.32
// CHECK: vdiv.f32
// CHECK: vst3.32
void ratios(float *restrict out, const float *restrict pairs,
            const float *restrict triples, int n) {
  for (int i = n - 1; i >= 0; i--) {
    out[3 * i] = pairs[2 * i];
    out[3 * i + 1] = pairs[2 * i];
    out[3 * i + 2] = pairs[2 * i + 4] / triples[3 * i + 1];
  }
}
