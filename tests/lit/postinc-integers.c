// Integer streams get pointers of their own, even in a loop with branches.
// RUN: %clang -O2 -fno-unroll-loops -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   -Rpass=cortune-postinc 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark
// RUN: %clang -Os -c %s -o /dev/null -Rpass=cortune-postinc 2>&1 | count 0

int other(int);

int variable_step(int *to, const int *from, int step, int n, int last) {
  // CHECK-COUNT-2: :[[@LINE+1]]:{{.*}} remark: 2 pointers advance
  for (; n != 0; n--, to += step, from += step) {
    if (from[0] == last)
      break;
    to[0] = last = last * last + from[0];
    to[1] = last ^ from[1];
  }
  return last;
}

int with_call(int *to, const int *from, int step, int n, int last) {
  for (; n != 0; n--, to += step, from += step) {
    if (from[0] == last)
      break;
    to[0] = last = other(last) + from[0];
    to[1] = last ^ from[1];
  }
  return last;
}
