// The machine passes run in every program that generates code, and only when
// optimising for ARMv7-A. Debug information changes none of their choices.

// RUN: %clang -O2 -c %s -o %t.o -Rpass=cortune-modulo 2>&1 | FileCheck %s
// RUN: %stock-clang -O2 -c -flto %s -o %t.bc
// RUN: %llc %t.bc -o /dev/null -pass-remarks=cortune-modulo 2>&1 | FileCheck %s
// RUN: ld.lld -shared %t.bc -o %t.so --load-pass-plugin=%plugin \
// RUN:   --opt-remarks-filename %t.yaml
// RUN: FileCheck %s < %t.yaml
// CHECK: loop pipelined

// RUN: %llc %t.bc -O0 -o /dev/null -pass-remarks=cortune 2>&1 | count 0
// RUN: %clang -O2 -c %s -o /dev/null --target=armv6-linux-gnueabihf \
// RUN:   -mcpu=arm1176jzf-s -mfpu=vfp -Rpass=cortune 2>&1 | count 0

// DEFINE: %{code} = llvm-objdump -d - | tail -n +3
// DEFINE: %{compile} = %clang -O3 -c %S/../exec/pipelines.c -o -
// RUN: %{compile} | %{code} > %t.plain
// RUN: %{compile} -g | %{code} | diff %t.plain -
// RUN: %{compile} -mthumb -mcpu=cortex-a9 | %{code} > %t.plain
// RUN: %{compile} -mthumb -mcpu=cortex-a9 -g -mllvm -verify-machineinstrs \
// RUN:   | %{code} | diff %t.plain -

void cubes(int *restrict out, const int *in, int n) {
#pragma clang loop vectorize(disable) unroll(disable)
  for (int i = 0; i < n; i++)
    out[i] = in[i] * in[i] * in[i];
}
