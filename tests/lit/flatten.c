// Rows that follow each other in memory become one loop.
// RUN: %clang -O3 -c %S/../exec/flat_nests.c -o /dev/null -Rpass=cortune-jam \
// RUN:   -fno-caret-diagnostics 2>&1 \
// RUN:   | FileCheck %S/../exec/flat_nests.c --implicit-check-not='one loop'
// RUN: %clang -O2 -c %S/../exec/flat_nests.c -o /dev/null -Rpass=cortune-jam \
// RUN:   2>&1 | FileCheck %s

// At -O2 the test for empty rows is still inside the nest.
// CHECK-COUNT-2: become one loop
