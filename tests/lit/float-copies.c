// On the Cortex-A9, NEON and the VFP wait for each other.
// RUN: %clang -mcpu=cortex-a9 -O2 -S %s -o - | FileCheck %s

// CHECK-LABEL: {{^}}resonate:
// CHECK-NOT: vext
// CHECK: .Lfunc_end
void resonate(float *state, const float *in, float k, int n) {
  float older = 0, old = 0;
  for (int i = 0; i < n; i++) {
    float next = k * old - older + in[i];
    older = old;
    old = next;
  }
  state[0] = older;
  state[1] = old;
}

// CHECK-LABEL: {{^}}shared_sum:
// CHECK-NOT: vmov
// CHECK: vmla.f32
// CHECK-NOT: vmov
// CHECK: .Lfunc_end
float shared_sum(float base, float x, float y) {
  return (base + x * x) / (base + y * y);
}
