// Like statements become a loop, which can test whether its arrays overlap.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   -Rpass=cortune-vectorize 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not='like statements'

#define ONE(k) d[k] = (a[k] * b[k] + 16384) >> 15;
#define FOUR(k) ONE(k) ONE(k + 1) ONE(k + 2) ONE(k + 3)
#define SIXTEEN FOUR(0) FOUR(4) FOUR(8) FOUR(12)

void may_overlap(short *d, const short *a, const short *b) {
  // CHECK: :[[@LINE+1]]:{{.*}} 16 like statements become a loop
  SIXTEEN
}

// LLVM packs these without a test.
void apart(short *restrict d, const short *a, const short *b) { SIXTEEN }

#undef ONE
#define ONE(k) d[k] = (a[k] * b[(k) * (k) % 17] + 16384) >> 15;
void uneven_offsets(short *d, const short *a, const short *b) { SIXTEEN }
