// A loop is written out if much of its work then becomes constant.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   -Rpass=cortune-full-unroll 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not='remark'

#define ZIGZAG {0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15}
static const unsigned char fixed[16] = ZIGZAG;
unsigned char variable[16] = ZIGZAG;

#define QUANTISE(order)                                                        \
  for (int n = 0; n < 16; n++) {                                               \
    const int j = order[n], size = in[j] < 0 ? -in[j] : in[j];                 \
    int level = (size * factors[j] + biases[order[j]]) >> 17;                  \
    level = level > 2047 ? 2047 : level;                                       \
    out[n] = in[j] < 0 ? -level : level;                                       \
    in[j] = level * factors[order[15 - n]];                                    \
  }

void constant_order(short *out, short *in, const short *factors,
                    const int *biases) {
  // CHECK: :[[@LINE+1]]:{{.*}} its 16 iterations are written out
  QUANTISE(fixed)
}

void variable_order(short *out, short *in, const short *factors,
                    const int *biases) {
  QUANTISE(variable)
}
