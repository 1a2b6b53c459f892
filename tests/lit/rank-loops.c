// A loop gets only the copies that its share of the function's time repays.
// RUN: %clang -O3 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   -mllvm '-cortune-set=cortune-prefetch<tolerance=0>' \
// RUN:   '-Rpass=cortune-(rank-loops|vectorize|prefetch)' 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not=remark

void alone(short *restrict out, const short *in, int n) {
  // CHECK: :[[@LINE+2]]:{{.*}} vectorised {{16|32}} iterations
  // CHECK: :[[@LINE+1]]:{{.*}} prefetches
  for (int i = 0; i < n; i++)
    out[i] = in[i] + 1;
}

void other_work(void);

void beside_a_nest(short *restrict out, const short *in, int n, int rows) {
  // CHECK: :[[@LINE+2]]:{{.*}} a small part of its function
  // CHECK: :[[@LINE+1]]:{{.*}} vectorised 4 iterations
  for (int i = 0; i < n; i++)
    out[i] = (short)(in[i] * 3 + (in[i] >> 2));
  for (int row = 0; row < rows; row++)
    for (int i = 0; i < n; i++)
      other_work();
}

void one_of_three(short *restrict out, const short *in, int n) {
  // CHECK: :[[@LINE+2]]:{{.*}} a modest part of its function
  // CHECK: :[[@LINE+1]]:{{.*}} vectorised {{8|16|32}} iterations
  for (int i = 0; i < n; i++)
    out[i] = in[i] + 1;
  other_work();
  // CHECK: :[[@LINE+2]]:{{.*}} a modest part of its function
  // CHECK: :[[@LINE+1]]:{{.*}} vectorised {{8|16|32}} iterations
  for (int i = 0; i < n; i++)
    out[i] = in[i] - 2;
  other_work();
  // CHECK: :[[@LINE+2]]:{{.*}} a modest part of its function
  // CHECK: :[[@LINE+1]]:{{.*}} vectorised {{8|16|32}} iterations
  for (int i = 0; i < n; i++)
    out[i] = in[i] ^ 3;
}

__attribute__((hot)) void declared_hot(short *restrict out, const short *in,
                                       int n, int rows) {
  // CHECK: :[[@LINE+2]]:{{.*}} vectorised {{16|32}} iterations
  // CHECK: :[[@LINE+1]]:{{.*}} prefetches
  for (int i = 0; i < n; i++)
    out[i] = in[i] + 1;
  for (int row = 0; row < rows; row++)
    for (int i = 0; i < n; i++)
      other_work();
}
