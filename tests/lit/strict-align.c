// RUN: %clang -O2 -mno-unaligned-access -S %s -o - | FileCheck %s
// RUN: %clang -O2 -S %s -o - | FileCheck %s --check-prefix=LOOSE
#include <stdint.h>

// CHECK-LABEL: from_bytes:
// CHECK-NOT: {{v(ld|st)[1-4]\.(16|32|64)}}
// LOOSE-LABEL: from_bytes:
// LOOSE: vld2.16
void from_bytes(uint8_t *restrict out, const uint8_t *in, int n) {
  for (int i = 0; i < n; i++) {
    uint16_t left, right;
    __builtin_memcpy(&left, in + 4 * i, 2);
    __builtin_memcpy(&right, in + 4 * i + 2, 2);
    left += right;
    __builtin_memcpy(out + 2 * i, &left, 2);
  }
}

// CHECK-LABEL: few_bytes:
// CHECK-NOT: {{v(ld|st)1\.(16|32).*\[[0-9]?\]}}
void few_bytes(uint8_t *restrict out, const uint8_t *in, const int *gain) {
  for (int i = 0; i < 4; i++)
    out[i] = in[i] * gain[i] >> 8;
}

// CHECK-LABEL: from_halfwords:
// CHECK: vld2.16
void from_halfwords(uint16_t *restrict out, const uint16_t *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[2 * i] + in[2 * i + 1];
}
