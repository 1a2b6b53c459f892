// What inner loops and scans sum stays in narrow lanes.
// RUN: %clang -O3 -S %s -o - | FileCheck %s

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
