// RUN: %clang -O3 -S %s -o - -mllvm -verify-machineinstrs | FileCheck %s

// Both passes of a block transform stay in NEON registers.
// CHECK-LABEL: transform_bytes8:
// CHECK-NOT: {{ldrb|vmov.32|\[sp}}
// CHECK: vzip.8
// CHECK-NOT: {{ldrb|vmov.32}}
// CHECK: .fnend
#include "../exec/rows.c"
