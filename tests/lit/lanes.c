// RUN: %clang -O3 -S %s -o - | FileCheck %s

// CHECK-LABEL: five_taps:
// CHECK: vmlal.s16 q{{[0-9]+}}, d{{[0-9]+}}, d{{[0-7]}}[{{[0-3]}}]
void five_taps(int *restrict out, const short *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = 311 * in[i] - 1201 * in[i + 1] + 9001 * in[i + 2] -
             1203 * in[i + 3] + 313 * in[i + 4];
}

// Two factors leave registers enough.
// CHECK-LABEL: two_taps:
// CHECK-NOT: vmlal.s16 {{.*}}[
// CHECK: .Lfunc_end
void two_taps(int *restrict out, const short *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = 311 * in[i] - 1201 * in[i + 1];
}

typedef float Floats __attribute__((vector_size(16)));
typedef unsigned Words __attribute__((vector_size(16)));

// A word that is loaded into one lane is no factor of the others.
// CHECK-LABEL: one_lane:
// CHECK-COUNT-4: vrev64.32
#define STEP(k)                                                                \
  {                                                                            \
    Words mixed = rest[i];                                                     \
    mixed[1] = words[4 * i + k];                                               \
    Floats factors = (Floats)mixed;                                            \
    sum +=                                                                     \
        in[4 * i + k] * __builtin_shufflevector(factors, factors, 1, 0, 3, 2); \
  }
Floats one_lane(Floats *in, Words *rest, unsigned *words, int n) {
  Floats sum = {0};
  for (int i = 0; i < n; i++) {
    STEP(0) STEP(1) STEP(2) STEP(3)
  }
  return sum;
}
