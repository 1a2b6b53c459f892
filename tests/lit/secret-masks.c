// The time of a loop's segments would show where a mask changes.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   '-Rpass=cortune-(vectorize|interleave)' 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not='split where'

void secret_limit(unsigned *restrict out, const unsigned *a, int secret,
                  int n) {
  for (int i = 0; i < n; i++)
    out[i] = a[i] & -(i < secret);
}

// Its address shows the limit anyway.
void visible_limit(unsigned *restrict out, const unsigned *a, int limit,
                   int n) {
  // CHECK: :[[@LINE+1]]:{{.*}} split where its tests on counters change
  for (int i = 0; i < n; i++)
    out[i] = a[i < limit ? i : limit];
}
