// An inner loop over channels is written out for their likely numbers.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   -Rpass=cortune-interleave 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not=' channels'

void gains(short *x, const short *gain, int frames, int n) {
  // CHECK: :[[@LINE+2]]:{{.*}} has a version for 2 channels
  // CHECK: :[[@LINE+1]]:{{.*}} has a version for 1 channel
  for (int i = 0; i < frames; i++)
    for (int c = 0; c < n; c++)
      x[i * n + c] = x[i * n + c] * gain[c] >> 15;
}

void tint(unsigned char *restrict x, const unsigned char *by, int size, int n) {
  // CHECK: :[[@LINE+2]]:{{.*}} has a version for 4 channels
  // CHECK: :[[@LINE+1]]:{{.*}} has a version for 3 channels
  for (int i = 0; i < size; i++)
    for (int c = 0; c < n; c++)
      x[i * n + c] = x[i * n + c] * by[c] >> 8;
}

void square_matrix(short *x, const short *gain, int n) {
  for (int i = 0; i < n; i++)
    for (int c = 0; c < n; c++)
      x[i * n + c] = x[i * n + c] * gain[c] >> 15;
}
