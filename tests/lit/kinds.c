// One loop of each kind that needs more than plain lanes.
// RUN: %clang -O3 -fno-math-errno -S %s -o - -fno-caret-diagnostics \
// RUN:   '-Rpass=cortune-(vectorize|interleave|short-loops)' 2>%t | FileCheck %s
// RUN: sort -t: -k2n -s %t | FileCheck %s --check-prefix=REMARK

#include <stdint.h>

// CHECK-LABEL: {{^}}find:
// CHECK: vceq.i16
// REMARK: :[[@LINE+2]]:{{.*}} its exit is searched for ahead
int find(const int16_t *in, int16_t wanted, int n) {
  for (int i = 0; i < n; i++)
    if (in[i] == wanted)
      return i;
  return -1;
}

// CHECK-LABEL: {{^}}loudest:
// CHECK: {{vmax|vcgt}}.s16
// REMARK: :[[@LINE+3]]:{{.*}} vectorised
int loudest(const int16_t *in, int n) {
  int best = -1, most = INT16_MIN;
  for (int i = 0; i < n; i++)
    if (in[i] > most)
      most = in[best = i];
  return best;
}

// CHECK-LABEL: {{^}}offsets:
// CHECK: vext
// REMARK: :[[@LINE+3]]:{{.*}} vectorised
void offsets(uint8_t *restrict out, const uint8_t *in, int n) {
  uint8_t sum = 0;
  for (int i = 0; i < n; i++)
    out[i] = sum += in[i];
}

// CHECK-LABEL: {{^}}ring:
// CHECK: vadd.i16
// REMARK: :[[@LINE+3]]:{{.*}} split where its tests on counters change
void ring(int16_t *restrict out, const int16_t *restrict in, unsigned at,
          int n) {
  for (int i = 0; i < n; i++)
    out[i] += in[(at + i) & 1023];
}

// CHECK-LABEL: {{^}}palette:
// CHECK: vtbl.8
void palette(uint8_t *restrict out, const uint8_t *in,
             const uint8_t colours[static 16], int n) {
  for (int i = 0; i < n; i++)
    out[i] = colours[in[i] & 15];
}

// CHECK-LABEL: {{^}}cells:
// CHECK: vcvt.s32.f32 q
void cells(int *restrict out, const float *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = (int)__builtin_floorf(in[i]);
}

// CHECK-LABEL: {{^}}tally:
// CHECK: vceq.i8
void tally(unsigned *restrict counts, const uint8_t *in, int n) {
  for (int i = 0; i < n; i++)
    counts[in[i] & 3]++;
}

// CHECK-LABEL: {{^}}same_key:
// CHECK-NOT: {{bcmp|memcmp}}
// CHECK: .Lfunc_end
int same_key(const uint8_t *a, const uint8_t *b) {
  return __builtin_memcmp(a, b, 16) == 0;
}

struct contact {
  int count;
  float depth[4];
  float bias;
};

// CHECK-LABEL: {{^}}few:
// CHECK-NOT: vmul.f32 q
// CHECK: .Lfunc_end
// REMARK: :[[@LINE+2]]:{{.*}} walks along an array of 4 elements
void few(struct contact *c, float k, int n) {
  for (int i = 0; i < n; i++)
    c->depth[i] *= k;
}
