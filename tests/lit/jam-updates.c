// Several updates of a row share one pass over it.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   -Rpass=cortune-jam 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not='remark'

void same_row(float *y, const float *h, const float *x, int n, int taps) {
  // CHECK: :[[@LINE+1]]:{{.*}} applies 4 updates in one pass
  for (int k = 0; k < taps; k++)
    for (int i = 0; i < n; i++)
      y[i] += h[k] * x[i + k];
}

void moving_row(float *y, const float *h, const float *x, int n, int taps) {
  for (int k = 0; k < taps; k++)
    for (int i = 0; i < n; i++)
      y[i + k] += h[k] * x[i];
}

void shrinking_row(float *y, const float *h, const float *x, int n, int taps) {
  for (int k = 0; k < taps; k++)
    for (int i = 0; i < n - k; i++)
      y[i] += h[k] * x[i + k];
}
