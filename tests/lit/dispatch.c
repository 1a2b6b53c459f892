// RUN: %clang -O2 -S %s -o /dev/null -mllvm -verify-machineinstrs \
// RUN:   -Rpass=cortune-dispatch 2>&1 | FileCheck %s
// RUN: %clang -Os -S %s -o /dev/null -Rpass=cortune-dispatch 2>&1 | count 0
// RUN: %clang -O2 -fno-jump-tables -S %s -o /dev/null -Rpass=cortune-dispatch \
// RUN:   2>&1 | count 0

// CHECK-COUNT-3: each case jumps to the next
#include "../exec/switch_interpreter.c"
