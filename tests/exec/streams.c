/* Streams at every alignment, both short and long enough to be prefetched, in
 * buffers that end at an unmapped page. */
#include "guarded.h"

#include <arm_neon.h>
#include <stdio.h>

#define APART __attribute__((noinline))

/* Each loop may read and write `bytes` bytes of both buffers. */

APART uint32_t invert(uint8_t *out, const uint8_t *in, int bytes) {
  uint8_t *start = out;
  for (; bytes >= 16; bytes -= 16, in += 16, out += 16)
    vst1q_u8(out, ~vld1q_u8(in));
  return out - start;
}

APART uint32_t swap_halves(uint8_t *out, const uint8_t *in, int bytes) {
  int i = 0;
  for (; i + 96 <= bytes; i += 96) {
    uint8x16x3_t high = vld3q_u8(out + i + 48), low = vld3q_u8(in + i);
    vst3q_u8(out + i + 48, low);
    vst3q_u8(out + i, high);
  }
  return i;
}

APART uint32_t window_backwards(uint8_t *out, const uint8_t *in, int bytes) {
  for (int i = bytes - 10; i >= 0; i -= 8)
    vst1_u8(out + i, vld1_u8(in + i + 2) - vld1_u8(in + i) + in[i + 1]);
  return 0;
}

APART uint32_t until_marker(uint8_t *out, const uint8_t *in, int bytes) {
  const uint8_t *at = in;
  for (; at + 16 <= in + bytes; at += 16, out += 16) {
    uint8x16_t block = vld1q_u8(at);
    if (at[0] == 0 && at[1] < 16)
      break;
    if (at[2] & 1)
      vst1q_u8(out, block);
  }
  return at - in;
}

#define ROW(k) vld1_u8(in + (k) * pitch + i)

APART uint32_t sum_rows(uint8_t *out, const uint8_t *in, int bytes) {
  int pitch = bytes / 14;
  for (int i = 0; i + 8 <= pitch; i += 8)
    vst1_u8(out + i, ROW(0) + ROW(1) + ROW(2) + ROW(3) + ROW(4) + ROW(5) +
                         ROW(6) + ROW(7) + ROW(8) + ROW(9) + ROW(10) + ROW(11) +
                         ROW(12) + ROW(13));
  return 0;
}

APART uint32_t hash_column(uint8_t *out, const uint8_t *in, int bytes) {
  int pitch = bytes % 5 + 1;
  uint32_t hash = 0;
  for (int i = 0; i < bytes / pitch; i++)
    hash = hash * 33 + in[i * pitch];
  return hash;
}

APART uint32_t pairs_either_way(uint8_t *out, const uint8_t *in, int bytes) {
  int step = bytes % 2 ? -2 : 2, at = bytes % 2 ? bytes - 2 : 0;
  uint32_t last = 0;
  for (int left = bytes / 2; left > 0; left--, at += step) {
    if (in[at] == 0 && last % 64 == 0)
      break;
    if (in[at] & 1)
      out[at] = last = last * last + in[at];
    out[at + 1] = last ^ in[at + 1];
  }
  return last + at;
}

typedef uint16_t __attribute__((aligned(1), may_alias)) index_t;

APART uint32_t look_up(uint8_t *out, const uint8_t *in, int bytes) {
  static uint32_t table[1 << 16];
  const index_t *at = (const index_t *)(in + bytes % 2);
  uint32_t hash = 0;
  for (int i = 0; i < bytes / 2; i++)
    hash += table[at[i]] += i;
  return hash;
}

APART uint32_t widen_and_square(uint8_t *out, const uint8_t *in, int bytes) {
  typedef int8_t __attribute__((vector_size(4), aligned(1))) narrow_t;
  typedef int64_t __attribute__((vector_size(32))) wide_t;
  wide_t mix = {1, 3, 5, 7};
  for (int i = bytes % 4; i < bytes; i += 4) {
    wide_t next = __builtin_convertvector(*(const narrow_t *)(in + i), wide_t);
    typedef uint64_t __attribute__((vector_size(32))) bits_t;
    mix = (wide_t)((bits_t)mix * ((bits_t)next << 31 | 5) +
                   (bits_t)(next * next));
  }
  return (mix[0] ^ mix[1] ^ mix[2] ^ mix[3]) >> 20;
}

enum { LARGE = 140000, ALIGNMENTS = 17 };

APART static void fill(uint8_t *bytes, int count, uint32_t seed) {
  for (int i = 0; i < count; i++)
    bytes[i] = (seed = seed * 1664525 + 1013904223) >> 24;
}

APART static uint32_t digest(const uint8_t *bytes, int count, uint32_t hash) {
  for (int i = 0; i < count; i++)
    hash = hash * 31 + bytes[i];
  return hash;
}

int main(void) {
  uint32_t (*const loops[])(uint8_t *, const uint8_t *, int) = {
      invert,      swap_halves, window_backwards, until_marker,    sum_rows,
      hash_column, look_up,     widen_and_square, pairs_either_way};
  const int sizes[] = {0, 16, 96, 400, LARGE - ALIGNMENTS};
  uint8_t *in_end = (uint8_t *)guarded_buffer(LARGE, GUARDED_END) + LARGE;
  uint8_t *out_end = (uint8_t *)guarded_buffer(LARGE + 8, GUARDED_END) + LARGE;
  uint32_t hash = 1;
  fill(in_end - LARGE, LARGE, 1);
  for (size_t which = 0; which < sizeof loops / sizeof *loops; which++) {
    for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++) {
      for (int extra = 0; extra < ALIGNMENTS; extra += size < 4 ? 1 : 7) {
        int bytes = sizes[size] + extra;
        uint8_t *out = out_end - bytes + (extra + size) % 2 * 8;
        hash += loops[which](out, in_end - bytes, bytes);
        hash = digest(out, bytes, hash);
      }
      printf("loop %zu, size %d: %08x\n", which, sizes[size], hash);
    }
  }
}
