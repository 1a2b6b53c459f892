// Loops as libraries write them, with their state in structs and no `restrict`.
// RUN: %clang -O3 -S %s -o - -fno-caret-diagnostics \
// RUN:   '-Rpass=cortune-(vectorize|interleave|jam)' 2>%t | FileCheck %s
// RUN: sort -t: -k2n -s %t | FileCheck %s --check-prefix=REMARK

#include <stdint.h>

// CHECK-LABEL: {{^}}scale_vertically:
// CHECK: vmlal.s16
void scale_vertically(uint8_t *out, const int16_t **rows,
                      const int16_t *weights, int taps, int n) {
  for (int i = 0; i < n; i++) {
    int sum = 0;
    for (int k = 0; k < taps; k++)
      sum += rows[k][i] * weights[k];
    out[i] = (uint8_t)(sum >> 19);
  }
}

struct echo {
  int *line;
  int at, size;
};

// CHECK-LABEL: {{^}}delay:
// CHECK: vsra.s32
// REMARK: :[[@LINE+2]]:{{.*}} split where its tests on counters change
void delay(struct echo *e, int *out, const int *in, int n) {
  for (int i = 0; i < n; i++) {
    int old = e->line[e->at];
    e->line[e->at] = in[i] + (old >> 1);
    if (++e->at >= e->size)
      e->at = 0;
    out[i] = old;
  }
}

// CHECK-LABEL: {{^}}depthwise:
// CHECK: vm{{ul|la}}l.s8
// REMARK: :[[@LINE+3]]:{{.*}} skip the iterations that do nothing
void depthwise(int *restrict out, const int8_t *in, const int8_t *weights,
               int left, int width, int taps, int channels) {
  for (int c = 0; c < channels; c++) {
    int sum = 0;
    for (int k = 0; k < taps; k++)
      if (left + k >= 0 && left + k < width)
        sum += in[(left + k) * channels + c] * weights[k * channels + c];
    out[c] = sum;
  }
}

// REMARK: :[[@LINE+2]]:{{.*}} transposes 4 rows in one pass
void transpose(int16_t *out, const int16_t *in, int rows, int columns) {
  for (int r = 0; r < rows; r++)
    for (int c = 0; c < columns; c++)
      out[c * rows + r] = in[r * columns + c];
}

// REMARK-NOT: transposes
void add_transposed(int16_t *out, const int16_t *in, int rows, int columns) {
  for (int r = 0; r < rows; r++)
    for (int c = 0; c < columns; c++)
      out[c * rows + r] += in[r * columns + c];
}

// CHECK-LABEL: {{^}}sums_in_memory:
// CHECK: vmul.f32 q
void sums_in_memory(float *out, const float *matrix, const float *x, int rows,
                    int n) {
  for (int i = 0; i < n; i++) {
    out[i] = 0;
    for (int k = 0; k < rows; k++)
      out[i] += x[k] * matrix[k * n + i];
  }
}

// CHECK-LABEL: {{^}}drop_alpha:
// CHECK: vld4.8
// CHECK: vst3.8
void drop_alpha(uint8_t *row, int n) {
  for (int i = 0; i < n; i++) {
    row[3 * i] = row[4 * i];
    row[3 * i + 1] = row[4 * i + 1];
    row[3 * i + 2] = row[4 * i + 2];
  }
}

// CHECK-LABEL: {{^}}count_overflows:
// CHECK: vqadd.s32
int count_overflows(int *restrict out, const int *a, const int *b, int n) {
  int count = 0;
  for (int i = 0; i < n; i++)
    count += __builtin_add_overflow(a[i], b[i], &out[i]);
  return count;
}

#define FOUR(n) n, n + 1, n + 1, n + 2
#define SIXTEEN(n) FOUR(n), FOUR(n + 1), FOUR(n + 1), FOUR(n + 2)
#define SIXTY_FOUR(n) SIXTEEN(n), SIXTEEN(n + 1), SIXTEEN(n + 1), SIXTEEN(n + 2)
static const uint8_t ones[] = {SIXTY_FOUR(0), SIXTY_FOUR(1), SIXTY_FOUR(1),
                               SIXTY_FOUR(2)};

// CHECK-LABEL: {{^}}hamming:
// CHECK: vcnt.8
int hamming(const uint8_t *a, const uint8_t *b, int n) {
  int distance = 0;
  for (int i = 0; i < n; i++)
    distance += ones[a[i] ^ b[i]];
  return distance;
}

// CHECK-LABEL: {{^}}paint:
// CHECK: vcgt.u8
// CHECK: strmi [[INK:[a-z0-9]+]],
// CHECK-NEXT: strhs [[INK]],
void paint(uint32_t *out, const uint8_t *coverage, uint32_t ink, int n) {
  for (int i = 0; i < n; i++)
    if (coverage[i] > 100)
      out[i] = ink;
}

// REMARK: :[[@LINE+2]]:{{.*}} gave each bin of its histogram a sum
void slopes(int *counts, const uint8_t *in, int n) {
  for (int i = 0; i < n; i++)
    counts[1 + (in[i] > in[i + 1]) - (in[i] < in[i + 1])]++;
}

// CHECK-LABEL: {{^}}nibbles:
// CHECK: vtbl.8
void nibbles(uint8_t *out, const uint8_t *in, const uint8_t *palette, int n) {
  for (int x = 0; x < n; x++)
    out[x] = palette[x & 1 ? in[x >> 1] & 15 : in[x >> 1] >> 4];
}

// REMARK: :[[@LINE+2]]:{{.*}} has a version for 2 channels
void balance(int16_t *samples, const int *volumes, unsigned channels, int n) {
  for (unsigned channel = 0; n > 0; n--, samples++) {
    *samples = (int16_t)(*samples * volumes[channel] >> 14);
    if (__builtin_expect(++channel >= channels, 0))
      channel = 0;
  }
}

// REMARK: :[[@LINE+4]]:{{.*}} its bounds are checked before it
// REMARK: :[[@LINE+3]]:{{.*}} vectorised the outer loop
void checked(int *restrict out, const int16_t *image, unsigned length,
             unsigned pitch, int rows, int n) {
  for (int x = 0; x < n; x++) {
    int sum = 0;
    for (int y = 0; y < rows; y++) {
      if (y * pitch + x >= length)
        __builtin_trap();
      sum += image[y * pitch + x];
    }
    out[x] = sum;
  }
}

static int both_passes(const uint8_t *p, int pitch) {
  int t[4][4], total = 0;
  for (int y = 0; y < 4; y++, p += pitch) {
    const int a = p[0] + p[1], b = p[0] - p[1], c = p[2] + p[3], d = p[2] - p[3];
    t[y][0] = a + c, t[y][1] = b + d, t[y][2] = a - c, t[y][3] = b - d;
  }
  for (int x = 0; x < 4; x++) {
    const int a = t[0][x] + t[1][x], b = t[0][x] - t[1][x];
    const int c = t[2][x] + t[3][x], d = t[2][x] - t[3][x];
    total += __builtin_abs(a + c) + __builtin_abs(b + d) + __builtin_abs(a - c) +
             __builtin_abs(b - d);
  }
  return total;
}

// Once they are inlined, both short loops give way to the long one.
// REMARK: :[[@LINE+3]]:{{.*}} vectorised {{[0-9]+}} iterations
int cost_of_blocks(const uint8_t *row, int pitch, int n) {
  int total = 0;
  for (int i = 0; i < n; i++)
    total += both_passes(row + 4 * i, pitch);
  return total;
}
