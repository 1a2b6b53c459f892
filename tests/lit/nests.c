// Nests are blocked and tiled, and neighbouring loops fused.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   -Rpass=cortune-jam 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not='remark'
// RUN: %clang -O2 -mcpu=cortex-a9 -c %s -o /dev/null -Rpass=cortune-jam 2>&1 \
// RUN:   | FileCheck %s --check-prefix=A9

#define EACH(index, count) for (int index = 0; index < (count); index++)

void product(float *c, const float *a, const float *b, int n) {
  // CHECK: :[[@LINE+2]]:{{.*}} takes 4 rows at a time, tile by tile
  // CHECK: :[[@LINE+1]]:{{.*}} takes 4 rows at a time [
  EACH(i, n) EACH(j, n) {
    float sum = 0;
    EACH(k, n) sum += a[i * n + k] * b[k * n + j];
    c[i * n + j] = sum;
  }
}

void triangle(float *c, const float *a, const float *b, int n) {
  EACH(i, n) EACH(j, n) {
    float sum = 0;
    EACH(k, i + j) sum += a[i * n + k] * b[k * n + j];
    c[i * n + j] = sum;
  }
}

void in_place(float *c, const float *a, int n) {
  EACH(i, n) EACH(j, n) {
    float sum = 0;
    EACH(k, n) sum += a[i * n + k] * c[k * n + j];
    c[i * n + j] = sum;
  }
}

void fits_one_tile(float c[restrict][32], float a[][32], float b[][32]) {
  // CHECK: :[[@LINE+1]]:{{.*}} takes 4 rows at a time [
  EACH(i, 32) EACH(j, 32) {
    float sum = 0;
    EACH(k, 32) sum += a[i][k] * b[k][j];
    c[i][j] = sum;
  }
}

void columns(float *y, const float *a, const float *x, int n) {
  // CHECK: :[[@LINE+1]]:{{.*}} takes large arrays tile by tile
  EACH(j, n) {
    float sum = 0;
    EACH(i, n) sum += a[i * n + j] * x[i];
    y[j] = sum;
  }
}

void columns_into_bytes(char *y, const int *a, const int *x, int n) {
  EACH(j, n) {
    int sum = 0;
    EACH(i, n) sum += a[i * n + j] * x[i];
    y[j] = sum >> 24;
  }
}

void two_passes(int *restrict speed, int *restrict place, int n) {
  // CHECK: :[[@LINE+1]]:{{.*}} 2 loops make one pass
  EACH(i, n) speed[i] += 3;
  EACH(i, n) place[i] += speed[i];
}

void reads_ahead(int *restrict speed, int *restrict place, int n) {
  EACH(i, n) speed[i] += 3;
  EACH(i, n) place[i] += speed[i + 1];
}

void needs_total(int *restrict speed, int n) {
  int total = 0;
  EACH(i, n) total += speed[i];
  EACH(i, n) speed[i] -= total;
}

void reads_squares(float *restrict level, float *restrict out) {
  float first = 0, second = 0;
  // A9-NOT: :[[@LINE+1]]:
  EACH(i, 100) level[i] = first = first * 0.5f + out[i];
  EACH(i, 100) out[i] = second = second * 0.25f + level[i * i];
}

void ends_by_pointer(float *restrict y, const float *a, const float *x, int n) {
  const float *end = a + n * 1027 + n - 1;
  for (int j = 0;; j++) {
    const float *at = a + j;
    float sum = 0;
    int i = 0;
    do {
      sum += x[i] * *at;
      at += 1027;
    } while (++i < n);
    y[j] = sum;
    if (at == end)
      break;
  }
}

void two_ways_in(float *restrict y, const float *a, const float *x, int n,
                 int plain, int biased) {
  EACH(j, n) {
    float sum = 0;
    int i = 0;
    if (plain || (sum = x[j], biased))
      do
        sum += x[i] * a[i * 1027 + j];
      while (++i < n);
    y[j] = sum * 2;
  }
}

void may_not_divide(float *restrict c, const float *a, const float *b, int n,
                    unsigned place, unsigned size) {
  EACH(i, n) EACH(j, n) {
    float sum = 0;
    EACH(k, n) sum += a[i * n + k] * b[k * 1027 + j];
    if (size)
      c[i * n + j + place / size] = sum;
  }
}
