// RUN: %clang -O2 -S %s -o /dev/null -Rpass=cortune-reuse 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark:

// CHECK: reuse.c:[[#@LINE+3]]:{{.*}} remark: keeps {{[1-9]}} converted values
double lagged(const float *x, int n) {
  double sum = 0;
  for (int i = 4; i < n; i++)
    sum += (double)x[i] * x[i - 1] + (double)x[i - 2] * x[i - 3] * x[i - 4];
  return sum;
}

// The store may change what was converted.
void fed_back(const float *x, float **y, int n) {
  for (int i = 4; i < n; i++)
    *y[i] = (double)x[i] * x[i - 1] + (double)x[i - 2] * x[i - 3] * x[i - 4];
}
