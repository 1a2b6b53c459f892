// RUN: %clang -O2 -S %s -o /dev/null -mllvm -verify-machineinstrs \
// RUN:   -Rpass=cortune-dispatch 2>&1 | FileCheck %s
// RUN: %clang -Os -S %s -o /dev/null -Rpass=cortune-dispatch 2>&1 | count 0
// RUN: %clang -O2 -fno-jump-tables -S %s -o /dev/null -Rpass=cortune-dispatch \
// RUN:   2>&1 | count 0

// The linker may drop a function, so its table must not share a section.
// RUN: %clang -O2 -S %s -o - | FileCheck %s --check-prefix=APART
// APART: .section {{.*}}.dispatch.bytes.
// APART: .section {{.*}}.dispatch.signed_bytes.
// RUN: %clang -O2 -S %s -o /dev/null -Rpass=cortune-dispatch -DPLACED 2>&1 \
// RUN:   | count 0
#ifdef PLACED
#pragma clang section text = ".exit.text"
#endif

// CHECK-COUNT-3: each case jumps to the next
#include "../exec/switch_interpreter.c"
