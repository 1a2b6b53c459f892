// A maths function changes no member of a struct.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   -Rpass=cortune-errno 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not='remark'

struct layer {
  int count;
};

float expf(float);
float unknown(float);

void count_in_struct(const struct layer *layer, float *x) {
  for (int i = 0; i < layer->count; i++)
    // CHECK: :[[@LINE+1]]:{{.*}} sets at most errno
    x[i] = expf(x[i]);
}

// This one may be errno.
void plain_count(const int *count, float *x) {
  for (int i = 0; i < *count; i++)
    x[i] = expf(x[i]);
}

void other_call(const struct layer *layer, float *x) {
  for (int i = 0; i < layer->count; i++)
    x[i] = unknown(x[i]);
}
