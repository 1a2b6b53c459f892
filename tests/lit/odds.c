// RUN: %clang -O2 -S -emit-llvm %s -o - | FileCheck %s

int attempt(void);
void work(void);

// CHECK-LABEL: @passes_error_on(
// CHECK: br i1 {{.*}} !prof [[USUAL:![0-9]+]]
int passes_error_on(void) {
  int status = attempt();
  if (status != 0)
    return status;
  work();
  return 0;
}

// CHECK-LABEL: @only_asks(
// CHECK-NOT: !prof
// CHECK: ret
void only_asks(void) {
  if (attempt())
    work();
}

// CHECK: [[USUAL]] = !{!"branch_weights", i32 90, i32 10}
