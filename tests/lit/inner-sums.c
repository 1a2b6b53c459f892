// Sums in inner loops and scans, and the nests around them.
// RUN: %clang -O3 -S %s -o - | FileCheck %s
// RUN: %clang -O3 -c %s -o /dev/null -Rpass='cortune-(interleave|vectorize)' \
// RUN:   2>&1 | FileCheck %s --check-prefix=REMARKS

#define EACH(index, count) for (int index = 0; index < (count); index++)

// CHECK-LABEL: {{^}}zero_points:
// CHECK: vmlal.u16
void zero_points(int *c, const unsigned char *a, const unsigned char *b, int p,
                 int q, int n, int depth) {
  EACH(j, n) {
    int sum = 0;
    EACH(k, depth) sum += (a[k] - p) * (b[k * n + j] - q);
    c[j] = sum;
  }
}

// CHECK-LABEL: {{^}}running_sum_is_read:
// CHECK-NOT: vmlal
// CHECK: vmla.i32
void running_sum_is_read(int *c, const unsigned char *a, const unsigned char *b,
                         int p, int q, int n, int depth) {
  EACH(j, n) {
    int sum = 0, all = 0;
    EACH(k, depth) all ^= sum += (a[k] - p) * (b[k * n + j] - q);
    c[j] = all;
  }
}

// CHECK-LABEL: {{^}}integral:
// CHECK: vadd.i16
// CHECK: vaddw.u16
void integral(unsigned *sums, const unsigned char *row, int n) {
  unsigned sum = 0;
  EACH(i, n) sums[i] = sum += row[i];
}

// LLVM would unroll the taps, and give each load a branch of its own.
// CHECK-LABEL: {{^}}padded:
// CHECK: vmlal.s16
void padded(int *out, const short *in, const short *weights, int width,
            int channels) {
  EACH(x, width) EACH(c, channels) {
    int sum = 0;
    EACH(k, 3)
      if (x + k - 1 >= 0 && x + k - 1 < width)
        sum += in[(x + k - 1) * channels + c] * weights[k * channels + c];
    out[x * channels + c] = sum;
  }
}

// The rows fill the lanes, whether or not the unrolled loop leaves any over.
// REMARKS: :[[@LINE+3]]:{{.*}} has a version for when its inner loop leaves
// REMARKS-COUNT-2: :[[@LINE+2]]:{{.*}} vectorised the outer loop
void by_hand(float *out, const float *w, const float *x, int rows, int n) {
  EACH(r, rows) {
    float sum = 0;
    int k = 0;
    for (; k < (n & ~1); k += 2) {
      sum += w[r * n + k] * x[k];
      sum += w[r * n + k + 1] * x[k + 1];
    }
    for (; k < n; k++)
      sum += w[r * n + k] * x[k];
    out[r] = sum;
  }
}

// Its 92 pairs of rows lie at 22 distances.
// REMARKS: :[[@LINE+3]]:{{.*}} vectorised
void column_pass(unsigned char *to, const unsigned char *from, int pitch,
                 int n) {
  EACH(i, n) {
#pragma clang loop unroll(full)
    EACH(k, 8) to[k * pitch + i] = from[k * pitch + i] + k;
  }
}

// None of these finishes another.
// REMARKS-NOT: leaves nothing over
// REMARKS: :[[@LINE+2]]:{{.*}} vectorised the outer loop
void four_sums(int *restrict out, const short *x, const short *w, int n, int m) {
  EACH(i, n) {
    int sum = 0;
    EACH(k, m) sum += x[i + k] * w[k];
    EACH(k, m) sum += x[i + k + 9] * w[k + 99];
    EACH(k, m) sum += x[i + k + 19] * w[k + 199];
    EACH(k, m) sum += x[i + k + 29] * w[k + 299];
    out[i] = sum;
  }
}
