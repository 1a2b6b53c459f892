// The share of a loop that suits vectors runs ahead of the rest.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   -Rpass=cortune-vectorize 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not='runs ahead'

void histogram(unsigned *bins, const float *x, float low, float scale, int n) {
  // CHECK: :[[@LINE+1]]:{{.*}} runs ahead of the rest
  for (int i = 0; i < n; i++)
    bins[(int)((x[i] - low) * scale) & 63]++;
}

void nothing_to_compute(unsigned *bins, const unsigned char *x, int n) {
  for (int i = 0; i < n; i++)
    bins[x[i] & 63]++;
}

unsigned in_place(float *x, float gain, float offset, int n) {
  unsigned hash = 0;
  // CHECK: :[[@LINE+1]]:{{.*}} runs ahead of the rest
  for (int i = 0; i < n; i++)
    hash = hash * 33 ^ (int)(x[i] = x[i] * gain + offset);
  return hash;
}

// Running ahead would read elements before they are stored.
unsigned feeds_itself(float *x, float gain, float offset, int n) {
  unsigned hash = 0;
  for (int i = 0; i < n; i++)
    hash = hash * 33 ^ (int)(x[i + 5] = x[i] * gain + offset);
  return hash;
}

float expf(float);

void layer(float *y, const float *w, const float *x, int n, int m) {
  // CHECK: :[[@LINE+1]]:{{.*}} runs ahead of the rest
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < m; k++)
      sum += w[i * m + k] * x[k];
    y[i] = expf(sum);
  }
}

// Each sum starts at the last activation.
void recurrent_layer(float *y, const float *w, const float *x, int n, int m) {
  float sum = 0;
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < m; k++)
      sum += w[i * m + k] * x[k];
    y[i] = sum = expf(sum);
  }
}
