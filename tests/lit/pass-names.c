// LLVM's instrumentation knows each pass by its own name.
// RUN: %clang -O2 -c %s -o /dev/null -mllvm -print-after=cortune-vectorize,cortune-streams \
// RUN:   2>&1 | FileCheck %s --implicit-check-not='IR Dump'

// CHECK: IR Dump After cortune-vectorize on twice
// CHECK: IR Dump After {{.*}}StreamsPass on twice
int twice(int x) { return 2 * x; }
