// A position-independent address is built once, before the loop that uses it.
// RUN: %clang -O2 -fPIC -c %s -o /dev/null -mllvm -verify-machineinstrs \
// RUN:   -Rpass=cortune-sink -fno-caret-diagnostics 2>&1 | FileCheck %s
// RUN: %clang -O2 -fPIC -mthumb -c %s -o /dev/null -Rpass=cortune-sink \
// RUN:   -mllvm -verify-machineinstrs 2>&1 | FileCheck %s
// RUN: %clang -O2 -fno-pic -c %s -o /dev/null -Rpass=cortune-sink 2>&1 \
// RUN:   | count 0

static unsigned table[256];
unsigned *entries(void) { return table; }

unsigned in_a_loop(unsigned key, int n) {
  // CHECK: :[[@LINE+1]]:{{.*}} an address is kept for a loop
  for (int i = 0; i < n; i++)
    key = table[key & 255] ^ key >> 8;
  return key;
}

// CHECK-NOT: an address is kept
unsigned once(unsigned key) { return table[key & 255] ^ key >> 8; }
