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

// GNU as would leave out the Thumb bit.
static void callback(void) {}
// CHECK-LABEL: of_function:
// CHECK-NOT: movw
// CHECK: .long callback-(.LPC
void (*of_function(void))(void) { return callback; }

// CHECK-LABEL: through_got:
// CHECK-NOT: movw
// CHECK: elsewhere(GOT_PREL)
int through_got(int i) { return elsewhere[i]; }
