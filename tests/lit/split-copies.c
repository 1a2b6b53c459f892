// RUN: %clang -O2 -S -emit-llvm %s -o - | FileCheck %s

struct small {
  int first, rest[5];
};
struct large {
  int first, rest[50];
};

// CHECK-LABEL: @fits
// CHECK-NOT: alloca
// CHECK: ret void
void fits(struct small *to, const struct small *from) {
  struct small copy = *from;
  copy.first++;
  *to = copy;
}

// CHECK-LABEL: @too_large
// CHECK: alloca
void too_large(struct large *to, const struct large *from) {
  struct large copy = *from;
  copy.first++;
  *to = copy;
}
