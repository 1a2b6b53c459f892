// Loops that share a function's main work evenly are none of them minor.
// RUN: %clang -O3 -c %s -o /dev/null -fno-caret-diagnostics -Rpass=cortune-rank-loops 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='small part'

#define STAGE(k)                                                               \
  for (int i = 0; i < n; i++)                                                  \
    out[i] = (short)(out[i] * k + in[i]);

// CHECK-COUNT-8: a modest part of its function
void chain(short *restrict out, const short *in, int n, int blocks) {
  for (; blocks > 0; blocks--, in += n) {
    STAGE(3) STAGE(5) STAGE(6) STAGE(7) STAGE(9) STAGE(10) STAGE(11) STAGE(12)
  }
}
