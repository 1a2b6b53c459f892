// DEFINE: %{compile} = %clang -O2 -S %s -o - -mllvm -verify-machineinstrs
// RUN: %{compile} | FileCheck %s --check-prefixes=CHECK,A8
// RUN: %{compile} -mthumb -mcpu=cortex-a9 | FileCheck %s
#include <arm_neon.h>

#define PLAIN _Pragma("clang loop vectorize(disable) unroll(disable)")

// CHECK-LABEL: independent_products:
// CHECK: vmla.f32
// CHECK-NOT: vadd
// CHECK: .Lfunc_end
void independent_products(float32x4_t *restrict y, float32x4_t *x,
                          float32x4_t a, int n) {
  PLAIN for (int i = 0; i < n; i++) y[i] += a * x[i];
}

// CHECK-LABEL: one_running_sum:
// CHECK-NOT: vmla
// CHECK: vadd.f32
// CHECK-NOT: vmla
// CHECK: .Lfunc_end
float32x4_t one_running_sum(float32x4_t *x, float32x4_t a, int n) {
  float32x4_t sum = a;
  PLAIN for (int i = 0; i < n; i++) sum += a * x[i];
  return sum;
}

// CHECK-LABEL: long_tuples:
// CHECK-NOT: {{Spill|Reload}}
// CHECK: .Lfunc_end
void long_tuples(uint32_t *out, const uint32_t *in, int n) {
  PLAIN for (int i = 0; i < n; i++, in += 32, out += 16) {
    uint32x4x4_t a = vld4q_u32(in), b = vld4q_u32(in + 16), mixed;
    for (int c = 0; c < 4; c++)
      mixed.val[c] = a.val[c] * b.val[3 - c] + (a.val[(c + 1) % 4] ^ b.val[c]);
    vst4q_u32(out, mixed);
  }
}

struct record {
  int a, b, c, d;
};

// A8-LABEL: rebase:
// A8: ldm r1, {{{[^,]+, [^,]+, [^,]+, [^,]+}}}
// A8: stm r0, {{{[^,]+, [^,]+, [^,]+}}
void rebase(struct record *to, const struct record *from) {
  int a = from->a, b = from->b, c = from->c, d = from->d;
  *to = (struct record){d + 1, a, c, b};
}

// CHECK-LABEL: volatile_words:
// CHECK-NOT: {{ldm|ldrd}}
// CHECK: .Lfunc_end
int volatile_words(const volatile struct record *from) {
  return from->a + from->b + from->c + from->d;
}

void fill(uint8_t *);

// CHECK-LABEL: from_the_stack:
// CHECK: vld2.8 {{.*}}:64]
uint8x8x2_t from_the_stack(void) {
  _Alignas(8) uint8_t bytes[16];
  fill(bytes);
  return vld2_u8(bytes);
}

// CHECK-LABEL: aligned_steps:
// CHECK: vld1.{{.*}}:128]!
void aligned_steps(int32x4_t *out, const int32x4_t *in, int n) {
  typedef int32x4_t __attribute__((aligned(16))) aligned_t;
  PLAIN for (int i = 0; i < n; i++) out[0] += ((const aligned_t *)in)[i];
}

// CHECK-LABEL: unknown_alignment:
// CHECK: vld1.8 {{.*}}[r0]
uint8x16_t unknown_alignment(const uint8_t *bytes) { return vld1q_u8(bytes); }

// LLVM gets these two right without help.
// CHECK-LABEL: shift_by_constant:
// CHECK: vshr.s16 {{.*}}, #3
void shift_by_constant(int16_t *restrict out, const int16_t *in) {
  for (int i = 0; i < 256; i++)
    out[i] = in[i] >> 3;
}

// CHECK-LABEL: absolute_difference:
// CHECK: vabd.u8
void absolute_difference(uint8_t *restrict out, const uint8_t *a,
                         const uint8_t *b) {
  for (int i = 0; i < 256; i++)
    out[i] = a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
}
