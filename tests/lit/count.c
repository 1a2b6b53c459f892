// RUN: %clang -O3 -S %s -o /dev/null -Rpass=cortune-count -Rpass-missed=cortune-count 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark:

#define TURN(p, w)                                                             \
  {                                                                            \
    float re = p[0] * w[0] - p[1] * w[1], im = p[0] * w[1] + p[1] * w[0];      \
    p[0] = re, p[1] = im, w += 2;                                              \
  }

void downwards(float *start, float *p, const float *w) {
  // CHECK: count.c:[[@LINE+1]]:{{.*}} its length is worked out
  do {
    TURN(p, w);
    p -= 2;
  } while (p >= start);
}

void away_from_the_limit(float *start, float *p, const float *w) {
  do {
    TURN(p, w);
    p += 2;
  } while (p >= start);
}

void too_small(float *start, float *p) {
  // CHECK: count.c:[[@LINE+1]]:{{.*}} a count would not help it
  do {
    *p = 1;
    p -= 3;
  } while (p >= start);
}

// The counter may restart from a value that two ways before the loop give.
void note(int);
void restarts(int *a, int c, int n) {
  int k, x = 0;
  if (c)
    note(0), k = 5;
  else
    a[0] = 1, k = 9;
  for (int i = 0; i < n; i++)
    if (a[i] == x)
      x = k, note(1);
    else
      a[i] = ++x;
}
