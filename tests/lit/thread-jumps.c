// RUN: %clang -O2 -S %s -o - -mllvm -verify-machineinstrs | FileCheck %s
// RUN: %clang -Os -S %s -o /dev/null -Rpass=cortune-thread-jumps 2>&1 | count 0

// CHECK-COUNT-20: bx r{{[0-9]+}}
#include "../exec/interpreter.c"
