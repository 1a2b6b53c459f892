// RUN: %clang -O3 -S %s -o - | FileCheck %s

// CHECK-LABEL: block_distance:
// CHECK: Loop Header
// CHECK-NOT: vmov.32 {{r|lr}}
// CHECK: vabd.u8
// CHECK-NOT: vmov.32 {{r|lr}}
// CHECK: {{b(ne|lo)}}
int block_distance(const unsigned char *a, const unsigned char *b, int pitch,
                   unsigned char rows) {
  int sum = 0;
  for (int y = 0; y < rows; y++, a += pitch, b += pitch)
    for (int x = 0; x < 16; x++)
      sum += __builtin_abs(a[x] - b[x]);
  return sum;
}

// CHECK-LABEL: distance_until:
// CHECK: Loop Header
// CHECK: vmov.32 {{r|lr}}
// CHECK: cmp
int distance_until(const unsigned char *a, const unsigned char *b, int pitch,
                   int limit) {
  int sum = 0;
  for (; sum < limit; a += pitch, b += pitch)
    for (int x = 0; x < 16; x++)
      sum += __builtin_abs(a[x] - b[x]);
  return sum;
}

// It cannot be vectorised, and must be unrolled as usual.
// CHECK-LABEL: serial:
// CHECK-NOT: Loop Header
// CHECK: .Lfunc_end
unsigned serial(const unsigned *in) {
  unsigned hash = 0;
  for (int i = 0; i < 8; i++)
    hash = hash * hash ^ in[i];
  return hash;
}
