// RUN: %clang -O2 -S -emit-llvm %s -o /dev/null -Rpass=cortune-dispatch \
// RUN:   -Rpass-missed=cortune-dispatch 2>&1 | FileCheck %s

// Assembly keeps LLVM from merging the cases.
#define CASE(N) case N: __asm__ volatile("@ %0" : : "i"(N)); continue;
#define CASES4(N) CASE(N) CASE(N + 1) CASE(N + 2) CASE(N + 3)
#define CASES16(N) CASES4(N) CASES4(N + 4) CASES4(N + 8) CASES4(N + 12)
#define CASES64(N) CASES16(N) CASES16(N + 16) CASES16(N + 32) CASES16(N + 48)
#define CASES256(N) CASES64(N) CASES64(N + 64) CASES64(N + 128) CASES64(N + 192)
#define INTERPRET(CASES) for (;;) { switch (*pc++) { CASES } break; }

// CHECK: remark: each case jumps to the next
void usual(const short *pc) { INTERPRET(CASES256(0)) }

// CHECK: remark: so many cases would take too long to compile
void huge(const short *pc) { INTERPRET(CASES256(0) CASES256(256)) }

// The limit is the function's.
// CHECK: remark: each case jumps to the next
// CHECK: remark: so many cases would take too long to compile
void two(const short *pc) { INTERPRET(CASES256(0)) INTERPRET(CASES256(0)) }
