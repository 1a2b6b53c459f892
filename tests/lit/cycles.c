// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   '-Rpass=cortune-(cycles|interleave)' 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not='period'

// CHECK: :[[@LINE+4]]:{{.*}} unrolled 4 times, the period
// CHECK: :[[@LINE+3]]:{{.*}} vectorised
void expand(unsigned char *out, const unsigned char *in, int n) {
  int shift = 6;
  for (int i = 0; i < n; i++) {
    out[i] = *in >> shift & 3;
    if (shift == 0)
      shift = 6, in++;
    else
      shift -= 2;
  }
}

void starts_anywhere(unsigned char *out, const unsigned char *in, int shift,
                     int n) {
  for (int i = 0; i < n; i++) {
    out[i] = *in >> shift & 3;
    if (shift == 0)
      shift = 6, in++;
    else
      shift -= 2;
  }
}

// RUN: %clang -O2 -S -emit-llvm %s -o - | FileCheck %s --check-prefix=SAFE
// SAFE-LABEL: @divides_only_if_it_may
// SAFE-NOT: udiv
// SAFE: icmp eq i32 %{{.*}}, 0
// CHECK: :[[@LINE+4]]:{{.*}} unrolled 4 times, the period
unsigned divides_only_if_it_may(unsigned char *out, unsigned a, unsigned b,
                                unsigned n) {
  unsigned sum = 0;
  for (unsigned i = 0; i < n; i++) {
    if (i % 4 == 0)
      out[i] = 1;
    if (b)
      sum += (i + a / b) & 3;
  }
  return sum;
}
