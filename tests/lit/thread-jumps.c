// RUN: %clang -O2 -S %s -o /dev/null -mllvm -verify-machineinstrs \
// RUN:   -Rpass=cortune-thread-jumps 2>&1 | FileCheck %s
// RUN: %clang -Os -S %s -o /dev/null -Rpass=cortune-thread-jumps 2>&1 | count 0

// CHECK: each way to this jump gets a copy
#include "../exec/interpreter.c"
