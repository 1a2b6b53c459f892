// RUN: %clang -O2 -S %s -o - | FileCheck %s
// RUN: %clang -Os -S %s -o - | not grep vadd

// CHECK: vadd.i16
void duff(short *restrict out, const short *in, int n) {
  int left = (n + 3) / 4;
  switch (n & 3) {
    do {
    case 0: *out++ += *in++;
    case 3: *out++ += *in++;
    case 2: *out++ += *in++;
    case 1: *out++ += *in++;
    } while (--left > 0);
  }
}
