// RUN: %clang -O2 -fPIE -S %s -o - -mllvm -verify-machineinstrs | FileCheck %s
// RUN: %clang -O2 -fPIE -mthumb -S %s -o - -mllvm -verify-machineinstrs \
// RUN:   | FileCheck %s
// RUN: %clang -Os -fPIE -S %s -o - | FileCheck %s --check-prefix=LITERAL
// RUN: %clang -O2 -fPIE -mno-movt -S %s -o - | FileCheck %s --check-prefix=LITERAL

// LITERAL-NOT: movw

int table[8];
extern int elsewhere[8];

// CHECK-LABEL: local:
// CHECK: movw {{.*}}:lower16:(table-(.LPC
// CHECK: movt
int local(int i) { return table[i]; }

// CHECK-LABEL: through_got:
// CHECK-NOT: movw
// CHECK: elsewhere(GOT_PREL)
int through_got(int i) { return elsewhere[i]; }
