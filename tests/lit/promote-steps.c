// The range of an access is known for any step that the loop does not change.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   -Rpass=cortune-promote 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not='remark'

struct filter {
  float last, gain;
};

void fixed_step(struct filter *f, float *x, int step, int n) {
  // CHECK: :[[@LINE+1]]:{{.*}} keeps its state in registers
  for (int i = 0; i < n; i++, x += step)
    *x = f->last = f->last * f->gain + *x;
}

void growing_step(struct filter *f, float *x, int step, int n) {
  for (int i = 0; i < n; i++, x += step++)
    *x = f->last = f->last * f->gain + *x;
}
