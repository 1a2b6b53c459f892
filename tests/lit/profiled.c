// What a profile decides: inlining, sizes and the ranks of short loops.
// RUN: split-file %s %t
// RUN: %clang -O3 -c %t/a.c -o /dev/null -fprofile-sample-use=%t/a.prof \
// RUN:   -mllvm -profile-summary-hot-count=100 \
// RUN:   -fno-caret-diagnostics -Rpass='^inline|rank-loops' 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark
// CHECK: remark: 'mix' inlined into 'often'
// CHECK: a.c:16:{{.*}} its runs are short

// RUN: %clang -Os -c %t/a.c -o /dev/null -fprofile-sample-use=%t/a.prof \
// RUN:   -fno-caret-diagnostics -Rpass=hot-code 2>&1 | grep Oz \
// RUN:   | FileCheck %s --check-prefix=SIZE --implicit-check-not=remark
// SIZE: a.c:11:{{.*}} as at -Oz
// SIZE: a.c:26:{{.*}} as at -Oz

//--- a.c
#define TWO(step) step step
#define MANY(step) TWO(TWO(TWO(TWO(TWO(TWO(step))))))
unsigned mix(unsigned x) {
  MANY(x = x * x + (x >> 3);)
  return x;
}
unsigned often(unsigned x) {
  return mix(x) + 1;
}
unsigned seldom(unsigned x) {
  return mix(x) + 2;
}

int short_runs(const char *text, int n) {
  int i = 0;
  while (text[i] > n)
    i++;
  return i;
}
int long_runs(const char *text, int n) {
  int i = 0;
  while (text[i] > n)
    i++;
  return i;
}
int unseen(int x) { return x + 1; }

//--- a.prof
mix:80400:40200
 1: 40200
 2: 40200
often:40000:40000
 1: 40000 mix:40000
seldom:200:200
 1: 200 mix:200
short_runs:900000:100000
 1: 100000
 2: 400000
 3: 300000
 4: 100000
long_runs:401000:1000
 1: 1000
 2: 200000
 3: 199000
 4: 1000
