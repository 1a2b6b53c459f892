// RUN: %clang -O3 -c %s -o /dev/null -fno-caret-diagnostics -Rpass=cortune-rank-loops 2>&1 \
// RUN:   | FileCheck %s

int check(int field);
void work(void);

#define FIELD(i)                                                               \
  if (check(i) > 5)                                                            \
    work();
#define FIELDS(i) FIELD(i) FIELD(i + 1) FIELD(i + 2) FIELD(i + 3) FIELD(i + 4)

void decode(short *out, int n) {
  FIELDS(0) FIELDS(5) FIELDS(10) FIELDS(15);
  if (__builtin_expect_with_probability(check(20) > 5, 1, 0.8))
    return;
  work();
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} small part of its function, and rarely reached
  for (int i = 0; i < n; i++)
    out[i]++;
  for (int frame = 0; frame < n; frame++) {
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} small part of its function [
    for (int i = 0; i < n; i++)
      out[i]++;
    for (int band = 0; band < n; band++)
      for (int i = 0; i < n; i++)
        work();
  }
}

// Only the calls that take the edge into a loop count, with or without a block
// of its own before it.
void behind_a_test(int rare) {
  // CHECK-DAG: :[[@LINE+2]]:{{.*}} modest part of its function
  if (__builtin_expect(rare, 0))
    do
      work();
    while (check(1) > 5);
  do
    work();
  while (check(2) > 5);
}
