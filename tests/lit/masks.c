// RUN: %clang -O2 -mcpu=cortex-a9 -S %s -o - -mllvm -verify-machineinstrs \
// RUN:   | FileCheck %s --check-prefix=A9
// RUN: %clang -O2 -S %s -o - | FileCheck %s --check-prefix=A8

// A9: and r1, r1, #255
// A8: uxtb r1, r1
int look_up(const int *table, unsigned key) { return table[key & 255]; }

// A9-LABEL: chosen:
// A9: and{{[a-z][a-z]}} {{r[0-9]}}, {{r[0-9]}}, #255
unsigned chosen(unsigned key, unsigned other, int limit) {
  return limit > 9 ? key & 255 : other;
}
