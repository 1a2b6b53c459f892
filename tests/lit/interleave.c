// RUN: %clang -O3 -S %s -o - -Rpass=cortune-interleave \
// RUN:   -Rpass-missed=cortune-interleave 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK <%t
// RUN: %clang -O3 -S -mcpu=cortex-a9 -mthumb %s -o - | FileCheck %s

// The pass works alone, and only where there is NEON.
// RUN: %stock-clang -O1 -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes=cortune-interleave -S %t.ll | FileCheck %s --check-prefix=IR
// RUN: %clang -O3 -S -mcpu=cortex-a9 -mfpu=vfpv3-d16 %s -o - | not grep 'vld[1-4]'
// IR: call {{.*}} @llvm.arm.neon.vld3

#include <stdint.h>

// CHECK-LABEL: swap_channels:
// CHECK: vld3.8
// CHECK-NOT: vmov.u8
// CHECK: vst3.8
// REMARK: interleave.c:[[#@LINE+2]]:{{.*}} vectorised {{.*}} tested for overlap
void swap_channels(uint8_t *out, const uint8_t *in, int n) {
  for (int i = 0; i < n; i++, in += 3, out += 3) {
    uint8_t red = in[0], green = in[1], blue = in[2];
    out[0] = blue;
    out[1] = green;
    out[2] = red;
  }
}

// A whole vst4 would write the alpha channel, which the source leaves alone.
// CHECK-LABEL: keep_alpha:
// CHECK-NOT: vst4
// CHECK: .Lfunc_end
void keep_alpha(uint8_t *restrict out, const uint8_t *in, int n) {
  for (int i = 0; i < n; i++)
    for (int channel = 0; channel < 3; channel++)
      out[4 * i + channel] = in[4 * i + channel] * in[4 * i + 3] / 255;
}

// CHECK-LABEL: six_channels:
// CHECK: vld3.16
// CHECK: vuzp.16
void six_channels(int16_t *restrict out, const int16_t *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[6 * i] + in[6 * i + 1] + in[6 * i + 2] + in[6 * i + 4];
}

// CHECK-LABEL: fixed_rows:
// CHECK: vld2.8
void fixed_rows(uint8_t *restrict out, const uint8_t *in, int rows) {
  while (rows--)
    for (int x = 0; x < 32; x++, in += 2)
      *out++ = in[0] ^ in[1];
}

// CHECK-LABEL: sometimes:
// REMARK: interleave.c:[[#@LINE+2]]:{{.*}} conditional stores go through a buffer
void sometimes(int16_t *restrict out, const int16_t *in, int n) {
  for (int i = 0; i < n; i++) {
    out[2 * i] = (in[i] * in[i] + 64) >> 7;
    if (in[i] > 0)
      out[2 * i + 1] = 1;
  }
}

// CHECK-LABEL: device:
// CHECK-NOT: vld2
// CHECK: .Lfunc_end
// REMARK: interleave.c:[[#@LINE+2]]:{{.*}} volatile or atomic
void device(int16_t *restrict out, const volatile int16_t *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[2 * i];
}

// CHECK-LABEL: subsampled:
// CHECK: vld2.8
// CHECK: vst2.8
void subsampled(uint8_t *restrict out, const uint8_t *luma,
                const uint8_t *chroma, int n) {
  for (int x = 0; x < n; x++)
    out[x] = luma[x] + chroma[x / 2];
}
