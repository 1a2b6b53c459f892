// RUN: %clang -O2 -fno-slp-vectorize -S %s -o - | FileCheck %s
// RUN: %clang -O2 -fno-slp-vectorize -mno-unaligned-access -S %s -o - | not grep usad

#define DISTANCE(k) __builtin_abs(a[k] - b[k])

// CHECK-LABEL: {{^}}until_worse:
// CHECK-NOT: ldrb
// CHECK-COUNT-2: usada8
unsigned until_worse(const unsigned char *a, const unsigned char *b, int pitch,
                     unsigned best) {
  unsigned sum = 0;
  for (int row = 0; row < 16 && sum < best; row++, a += pitch, b += pitch)
    sum += DISTANCE(0) + DISTANCE(1) + DISTANCE(2) + DISTANCE(3) + DISTANCE(4) +
           DISTANCE(5) + DISTANCE(6) + DISTANCE(7);
  return sum;
}

// CHECK-LABEL: {{^}}five:
// CHECK: usada8
int five(const unsigned char *a) { return a[0] + a[1] + a[2] + a[3] + a[4]; }

// CHECK-LABEL: {{^}}gap:
// CHECK-NOT: usad
int gap(const unsigned char *a) { return a[0] + a[1] + a[2] + a[4]; }

// CHECK-LABEL: {{^}}overwritten:
// CHECK-NOT: usad
int overwritten(const unsigned char *a, unsigned char *out) {
  int sum = a[0] + a[1];
  *out = 0;
  return sum + a[2] + a[3];
}
