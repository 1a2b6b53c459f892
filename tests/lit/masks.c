// RUN: %clang -O2 -mcpu=cortex-a9 -S %s -o - -mllvm -verify-machineinstrs \
// RUN:   | FileCheck %s --check-prefix=A9
// RUN: %clang -O2 -S %s -o - | FileCheck %s --check-prefix=A8

// A9: and r1, r1, #255
// A8: uxtb r1, r1
int look_up(const int *table, unsigned key) { return table[key & 255]; }
