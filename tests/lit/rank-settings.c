// Each case of a switch on a setting takes all of the time for some user.
// RUN: %clang -O3 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   '-Rpass=cortune-(vectorize|interleave)' 2>&1 | FileCheck %s

#define FORMAT(k)                                                              \
  case k:                                                                      \
    for (int i = 0; i < n; i++)                                                \
      out[i] = (short)((in[i] * (k + 3) + 64) >> 7);                           \
    break;

// CHECK-COUNT-12: vectorised
void convert(short *restrict out, const short *in, int n, int format) {
  switch (format) {
    FORMAT(0) FORMAT(2) FORMAT(3) FORMAT(4) FORMAT(6) FORMAT(7)
    FORMAT(8) FORMAT(9) FORMAT(10) FORMAT(11) FORMAT(12) FORMAT(14)
  }
}
