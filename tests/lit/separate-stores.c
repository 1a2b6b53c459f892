// LLVM merges the stores of the arms into one, whose address suits no vector.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   '-Rpass=cortune-(vectorize|interleave)' 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not='stores of its own'

void swapped_order(short *restrict left, short *restrict right,
                   const short *a, const short *b, int n) {
  // CHECK: :[[@LINE+1]]:{{.*}} gave each way through it stores of its own
  for (int i = 0; i < n; i++) {
    const short x = a[i], y = b[i];
    if (x == 64)
      left[i] = x, right[i] = x + y;
    else if (x < y)
      right[i] = y, left[i] = 0;
    else
      left[i] = x * y, right[i] = y >> 2;
  }
}

void same_order(short *restrict left, short *restrict right,
                const short *a, const short *b, int n) {
  for (int i = 0; i < n; i++) {
    const short x = a[i], y = b[i];
    if (x == 64)
      left[i] = x, right[i] = x + y;
    else if (x < y)
      left[i] = 0, right[i] = y;
    else
      left[i] = x * y, right[i] = y >> 2;
  }
}
