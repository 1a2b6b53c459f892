// Vectors must not lose much where a loop's tests mostly go one way, or change in its middle.
// RUN: %clang -O3 -S %s -o - -fno-caret-diagnostics \
// RUN:   '-Rpass=cortune-(vectorize|interleave)' -Rpass-missed=cortune-vectorize 2>%t | FileCheck %s
// RUN: sort -t: -k2n -s %t | FileCheck %s --check-prefix=REMARK

#include <stdint.h>
#include <string.h>

// REMARK: :[[@LINE+2]]:{{.*}} not vectorised: the vector loop would gain too little
void sprite(uint32_t *out, const uint32_t *in, int n) {
  for (int i = 0; i < n; i++) {
    const uint32_t alpha = in[i] >> 24;
    if (alpha == 255)
      out[i] = in[i];
    else if (alpha != 0)
      out[i] = in[i] + ((out[i] & 0xff00ff) * (256 - alpha) >> 8 & 0xff00ff) +
               ((out[i] >> 8 & 0xff00ff) * (256 - alpha) & 0xff00ff00);
  }
}

// REMARK-NOT: split where
// REMARK: :[[@LINE+2]]:{{.*}} remark: vectorised
void adapt(uint16_t *odds, int symbol, int n) {
  for (int i = 0; i < n; i++)
    if (i < symbol)
      odds[i] -= odds[i] >> 5;
    else
      odds[i] += (32768 - odds[i]) >> 5;
}

// REMARK: :[[@LINE+2]]:{{.*}} split where
void mirrored(uint8_t *restrict out, const uint8_t *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = (in[i] + in[i + 1 < n ? i + 1 : 2 * n - 2 - (i + 1)]) >> 1;
}

// CHECK-LABEL: {{^}}widen_samples:
// CHECK: vld3.8
void widen_samples(uint32_t *restrict out, const uint8_t *in, int n) {
  for (int i = 0; i < n; i++) {
    uint32_t sample = 0;
    memcpy(&sample, in + 3 * i, 3);
    out[i] = sample << 8;
  }
}

// CHECK-LABEL: {{^}}fill_column:
// CHECK-NOT: vmov.32 r
void fill_column(uint32_t *out, int step, uint32_t value, int n) {
  for (int i = 0; i < n; i++, out += step)
    *out = value;
}
