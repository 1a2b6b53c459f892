// RUN: %clang -O2 -fno-vectorize -S %s -o - | FileCheck %s
// RUN: %clang -Os -S %s -o - | not grep -E 'umlal|umaal'
#include <stdint.h>

// CHECK-LABEL: fixed:
// CHECK: Loop Header
// CHECK-NOT: bl __aeabi
// CHECK: .Lfunc_end
void fixed(int64_t *values, int64_t by, int n) {
  for (int i = 0; i < n; i++)
    values[i] %= by;
}

// CHECK-LABEL: changing:
// CHECK: Loop Header
// CHECK: bl __aeabi_uidiv
void changing(unsigned *values, unsigned by, int n) {
  for (int i = 0; i < n; i++)
    values[i] /= by + i;
}

// CHECK-LABEL: rarely:
// CHECK-NOT: clz
// CHECK: .Lfunc_end
void rarely(unsigned *values, unsigned by, int n) {
  for (int i = 0; i < n; i++)
    if (__builtin_expect(values[i] > 1000000, 0))
      values[i] /= by;
}

// CHECK-LABEL: by_constant:
// CHECK-NOT: bl __aeabi
// CHECK: umaal
int64_t by_constant(int64_t value) { return value / -1000; }

// CHECK-LABEL: by_variable:
// CHECK-DAG: bl __aeabi_uidiv
// CHECK-DAG: bl __aeabi_uldivmod
uint64_t by_variable(uint64_t value, uint64_t by) { return value / by; }

// CHECK-LABEL: pair:
// CHECK: bl __aeabi_idivmod
// CHECK-NOT: mls
// CHECK: .Lfunc_end
int pair(int value, int by) { return value / by ^ value % by; }

// CHECK-LABEL: no_pair:
// CHECK: bl __aeabi_idiv{{$}}
int no_pair(int value, int by, int other) { return value - value / by * other; }

// CHECK-LABEL: wrap:
// CHECK-NOT: bl __aeabi
// CHECK: .Lfunc_end
uint64_t wrap(uint64_t position, uint64_t size) {
  while (position >= size)
    position -= size;
  return position;
}

// CHECK-LABEL: closed_form:
// CHECK-NOT: Loop Header
// CHECK: .Lfunc_end
unsigned closed_form(unsigned step, unsigned n) {
  unsigned sum = 0;
  for (unsigned i = 0; i < n; i++)
    sum += step;
  return sum;
}

// CHECK-LABEL: digits:
// CHECK: bl __aeabi_uidiv{{$}}
// CHECK: mls
void digits(unsigned *out, const unsigned *bases, unsigned value, int n) {
  for (int i = 0; i < n; i++) {
    out[i] = value % bases[i];
    value /= bases[i];
  }
}
