// RUN: %clang -O2 -c %s -o /dev/null -Xclang -load -Xclang %plugin \
// RUN:   -mllvm -cortune-set='cortune-vectorize<off>' -fno-caret-diagnostics \
// RUN:   '-Rpass=loop-vectorize' 2>&1 | FileCheck %s --implicit-check-not=vectorized

void two_widths(unsigned char *restrict data, const unsigned char *restrict key,
                unsigned long long length) {
  for (unsigned i = 0; i < length; i++)
    data[i] ^= key[i & 255];
}

void one_width(unsigned char *restrict data, const unsigned char *restrict key,
               unsigned length) {
  // CHECK: :[[@LINE+1]]:{{.*}} vectorized loop
  for (unsigned i = 0; i < length; i++)
    data[i] ^= key[i & 255];
}
