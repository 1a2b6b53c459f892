// A pointer that only a non-empty inner loop needs is loaded before the nest.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   '-Rpass=cortune-(vectorize|interleave)' 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not='the outer loop'

struct layer {
  float *weights;
};

void fixed_weights(const struct layer *layer, const float *x, float *y, int n,
                   int m) {
  // CHECK: :[[@LINE+1]]:{{.*}} vectorised the outer loop
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < m; k++)
      sum += layer->weights[i * m + k] * x[k];
    y[i] = sum;
  }
}

// These stores may change the pointer.
typedef float __attribute__((may_alias)) anything;
void changing_weights(const struct layer *layer, const float *x, anything *y,
                      int n, int m) {
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < m; k++)
      sum += layer->weights[i * m + k] * x[k];
    y[i] = sum;
  }
}
