// RUN: %clang -O2 -S %s -o /dev/null -Rpass=cortune-unroll \
// RUN:   -Rpass-missed=cortune-unroll 2>&1 | FileCheck %s

// CHECK: unroll.c:[[#@LINE+2]]:{{.*}} unrolled
void histogram(unsigned *counts, const unsigned char *in, int n) {
  for (int i = 0; i < n; i++)
    counts[in[i]]++;
}

// CHECK: unroll.c:[[#@LINE+3]]:{{.*}} it is not to be unrolled
void forbidden(unsigned *counts, const unsigned char *in, int n) {
#pragma nounroll
  for (int i = 0; i < n; i++)
    counts[in[i]]++;
}
