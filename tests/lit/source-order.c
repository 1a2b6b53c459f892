// RUN: %clang -O3 -mcpu=cortex-a9 -S %s -o - | FileCheck %s
// RUN: %clang -O3 -mcpu=cortex-a9 -S %s -o - -mllvm -cortune-set='cortune-source-order<off>' \
// RUN:   | FileCheck %s --check-prefix=OFF

// CHECK-NOT: Spill
// OFF: Spill

void filter(const float *x, const float *w) {
  float a[4] = {0}, b[4] = {0};
#pragma unroll
  for (int tap = 0; tap < 8; tap++, w += 2, x += 8) {
#pragma unroll
    for (int j = 0; j < 4; j++) {
      a[j] += x[j] * w[0] - x[j + 4] * w[1];
      b[j] += x[j] * w[1] + x[j + 4] * w[0];
    }
  }
#pragma unroll
  for (int j = 0; j < 4; j++) {
    __asm__ volatile("" : : "r"((int)a[j]));
    __asm__ volatile("" : : "r"((int)b[j]));
  }
}
