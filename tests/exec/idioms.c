/* Every rule of the vectoriser's idiom table: on all pairs of bytes, and for
 * wider types on all pairs of edge and random values. tests/lit/idioms.c holds
 * this file's assembly against the CHECK lines. */
#include <stdint.h>
#include <stdio.h>

typedef int8_t s8;
typedef uint8_t u8;
typedef int16_t s16;
typedef uint16_t u16;
typedef int32_t s32;
typedef uint32_t u32;
typedef int64_t s64;
typedef uint64_t u64;

enum { VALUES = 256 };

#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))
#define CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))
#define ABS(x) ((x) < 0 ? -(x) : (x))

static u32 hash;

static void mix(u64 value) {
  hash = (hash ^ (u32)value) * 16777619 + (u32)(value >> 32);
}

/* All bytes, or else the values next to each power of two and random ones. */
static u64 sample(int index, int bits) {
  if (bits == 8)
    return (u64)index;
  u64 near = ((u64)1 << (bits - 1 - index / 6 % bits)) + (u64)(index % 3) - 1;
  if (index < 6 * 32)
    return index % 6 < 3 ? near : -near;
  return 0x9e3779b97f4a7c15u * (u64)index * (u64)index >> (64 - bits);
}

/* Defines a loop over `expression` in a and b, and runs it at start-up. */
#define RULE(name, Out, In, expression)                                        \
  __attribute__((noinline)) void name(Out *out, const In *as, const In *bs,    \
                                      int n) {                                 \
    for (int i = 0; i < n; i++) {                                              \
      In a = as[i], b = bs[i];                                                 \
      (void)b;                                                                 \
      out[i] = (Out)(expression);                                              \
    }                                                                          \
  }                                                                            \
  __attribute__((constructor, optnone)) static void run_##name(void) {         \
    In values[2 * VALUES];                                                     \
    Out out[VALUES];                                                           \
    for (int i = 0; i < 2 * VALUES; i++)                                       \
      values[i] = (In)sample(i % VALUES, 8 * sizeof(In));                      \
    for (int shift = 0; shift < VALUES; shift++) {                             \
      name(out, values, values + shift, VALUES);                               \
      for (int i = 0; i < VALUES; i++)                                         \
        mix((u64)out[i]);                                                      \
    }                                                                          \
    printf(#name " %08x\n", hash);                                             \
  }

static const u8 digits[] = "0123456789abcdef";
static const u8 base64[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// clang-format off
// CHECK-LABEL: {{^}}halve_u8:
// CHECK: vhadd.u8
RULE(halve_u8, u8, u8, (a + b) >> 1)
// CHECK-LABEL: {{^}}halve_s16:
// CHECK: vhadd.s16
RULE(halve_s16, s16, s16, (a + b) >> 1)
// CHECK-LABEL: {{^}}halve_u32:
// CHECK: vhadd.u32
RULE(halve_u32, u32, u32, ((u64)a + b) / 2)
// CHECK-LABEL: {{^}}halve_by_bits:
// CHECK: vhadd.u32
RULE(halve_by_bits, u32, u32, (a & b) + ((a ^ b) >> 1))
// CHECK-LABEL: {{^}}mean_s8:
// CHECK: vrhadd.s8
RULE(mean_s8, s8, s8, (a + b + 1) >> 1)
// CHECK-LABEL: {{^}}mean_by_bits:
// CHECK: vrhadd.u32
RULE(mean_by_bits, u32, u32, (a | b) - ((a ^ b) >> 1))
// CHECK-LABEL: {{^}}half_difference:
// CHECK: vhsub.u8
RULE(half_difference, s8, u8, (a - b) >> 1)
// CHECK-LABEL: {{^}}round_s16:
// CHECK: vrshr.s16
RULE(round_s16, s16, s16, (a + 8) >> 4)
// CHECK-LABEL: {{^}}round_narrow:
// CHECK: vrshrn.i16
RULE(round_narrow, u8, u16, (a + 128) >> 8)
// CHECK-LABEL: {{^}}shift_narrow:
// CHECK: vshrn.i32
RULE(shift_narrow, s16, s32, a >> 9)
// CHECK-LABEL: {{^}}shift_far:
// CHECK: vshrn.i
RULE(shift_far, u8, u32, a >> 21)
// CHECK-LABEL: {{^}}q15_constant:
// CHECK: vqdmulh.s16
RULE(q15_constant, s16, s16, a * 23170 >> 15)
// CHECK-LABEL: {{^}}q15_wrapping:
// CHECK: vmull.s16
RULE(q15_wrapping, s16, s16, a * b >> 15)
// CHECK-LABEL: {{^}}q15_high:
// CHECK: vmull.s16
RULE(q15_high, s16, s16, a * (b | 1) >> 16)
// CHECK-LABEL: {{^}}q12_rounded:
// CHECK: vqrdmulh.s16
RULE(q12_rounded, s16, s16, (a * -2896 + 2048) >> 12)
// CHECK-LABEL: {{^}}q15_saturated:
// CHECK: vqrdmulh.s16
RULE(q15_saturated, s16, s16, MIN((a * b + 0x4000) >> 15, 32767))
// CHECK-LABEL: {{^}}q31_saturated:
// CHECK: vqdmulh.s32
RULE(q31_saturated, s32, s32, MIN((s64)a * b >> 31, INT32_MAX))
// CHECK-LABEL: {{^}}add_u8:
// CHECK: vqadd.u8
RULE(add_u8, u8, u8, MIN(a + b, 255))
// CHECK-LABEL: {{^}}add_s8:
// CHECK: vqadd.s8
RULE(add_s8, s8, s8, CLAMP(a + b, -128, 127))
// CHECK-LABEL: {{^}}add_s32:
// CHECK: vqadd.s32
RULE(add_s32, s32, s32, CLAMP((s64)a + b, INT32_MIN, INT32_MAX))
// CHECK-LABEL: {{^}}subtract_u16:
// CHECK: vqsub.u16
RULE(subtract_u16, u16, u16, a > b ? a - b : 0)
// CHECK-LABEL: {{^}}subtract_constant:
// CHECK: vqsub.u8
RULE(subtract_constant, u8, u8, MAX(a - 37, 0))
// CHECK-LABEL: {{^}}double_s16:
// CHECK: vqshl.s16
RULE(double_s16, s16, s16, CLAMP(a * 8, -32768, 32767))
// CHECK-LABEL: {{^}}double_to_unsigned:
// CHECK: vqshlu.s8
RULE(double_to_unsigned, u8, s8, CLAMP(a * 4, 0, 255))
// CHECK-LABEL: {{^}}narrow_s16:
// CHECK: vqmovn.s16
RULE(narrow_s16, s8, s16, CLAMP(a, -128, 127))
// CHECK-LABEL: {{^}}narrow_u32:
// CHECK: vqmovn.u32
RULE(narrow_u32, u8, u32, MIN(a, 255))
// CHECK-LABEL: {{^}}narrow_s64:
// CHECK: vqmovn.s64
RULE(narrow_s64, s32, s64, CLAMP(a, INT32_MIN, INT32_MAX))
// CHECK-LABEL: {{^}}narrow_rounded:
// CHECK: vqrshrun.s16
RULE(narrow_rounded, u8, s16, CLAMP((a + 16) >> 5, 0, 255))
// CHECK-LABEL: {{^}}narrow_unsigned:
// CHECK: vqshrn.u32
RULE(narrow_unsigned, u16, u32, MIN(a >> 7, 65535))
// CHECK-LABEL: {{^}}clip_by_mask:
// CHECK: vqmovun.s16
RULE(clip_by_mask, u8, s16, a & ~255 ? -a >> 31 : a)
// CHECK-LABEL: {{^}}clip_by_bias:
// CHECK: vqmovn.s32
RULE(clip_by_bias, s16, s32, ((u32)a + 0x8000) & ~0xffffu ? a >> 31 ^ 0x7fff : a)
// CHECK-LABEL: {{^}}clip_then_shift:
// CHECK: vqshrun.s16
RULE(clip_then_shift, u8, s16, (a & ~16383) == 0 ? a >> 6 : a < 0 ? 0 : 255)
// CHECK-LABEL: {{^}}clip_video:
// CHECK: vmin.u8
RULE(clip_video, u8, s16, CLAMP(a, 16, 235))
// CHECK-LABEL: {{^}}distance_u8:
// CHECK: vabd.u8
RULE(distance_u8, u8, u8, a > b ? a - b : b - a)
// CHECK-LABEL: {{^}}distance_s16:
// CHECK: vabd.s16
RULE(distance_s16, u16, s16, ABS(a - b))
// CHECK-LABEL: {{^}}distance_by_extremes:
// CHECK: vabd.u32
RULE(distance_by_extremes, u32, u32, MAX(a, b) - MIN(a, b))
// CHECK-LABEL: {{^}}distance_added:
// CHECK: vaba.u8
RULE(distance_added, u8, u8, a + ABS(a - b))
// CHECK-LABEL: {{^}}magnitude_s8:
// CHECK: vabs.s8
RULE(magnitude_s8, u8, s8, ABS(a))
// CHECK-LABEL: {{^}}magnitude_s64:
// CHECK: vshr.s64
RULE(magnitude_s64, u64, s64, a < 0 ? -(u64)a : (u64)a)
// CHECK-LABEL: {{^}}rotate_u8:
// CHECK: vsri.8
RULE(rotate_u8, u8, u8, a << 3 | a >> 5)
// CHECK-LABEL: {{^}}rotate_u64:
// CHECK: vsri.64
RULE(rotate_u64, u64, u64, a << 13 | a >> 51)
// CHECK-LABEL: {{^}}fields:
// CHECK: vsri.8
RULE(fields, u8, u8, (a & 0xf8) | b >> 5)
// CHECK-LABEL: {{^}}insert_left:
// CHECK: vsli.16
RULE(insert_left, u16, u16, a << 4 | (b & 15))
// CHECK-LABEL: {{^}}shift_by_lane:
// CHECK: vshl.u
RULE(shift_by_lane, u16, u16, (a << (b & 7)) >> (b >> 13))
// CHECK-LABEL: {{^}}long_sum:
// CHECK: vsubl.u8
RULE(long_sum, s16, u8, a - b)
// CHECK-LABEL: {{^}}long_product:
// CHECK: vmlal.u8
RULE(long_product, u16, u8, a * b + 3 * b + 5 * (a ^ b))
// CHECK-LABEL: {{^}}mixed_signs:
// CHECK: vmlsl.s16
RULE(mixed_signs, s32, u16, a * (s16)b)
// CHECK-LABEL: {{^}}folded_taps:
// CHECK: vmlal.s16
RULE(folded_taps, s32, s16, (a + b) * 1234)
// CHECK-LABEL: {{^}}product_u64:
// CHECK: vmlal.u32
RULE(product_u64, u64, u64, a * b)
// CHECK-LABEL: {{^}}less_s64:
// CHECK: vqsub.s64
RULE(less_s64, s64, s64, MIN(a, b))
// CHECK-LABEL: {{^}}equal_u64:
// CHECK: vqmovn.u64
RULE(equal_u64, u8, u64, a == b)
// CHECK-LABEL: {{^}}by_255:
// CHECK: vrshrn.i16
RULE(by_255, u8, u8, (a * b + 127) / 255)
// CHECK-LABEL: {{^}}by_3:
// CHECK: vmull.u8
RULE(by_3, u8, u8, a / 3)
// CHECK-LABEL: {{^}}by_7_u16:
// CHECK: vml
RULE(by_7_u16, u16, u16, a / 7)
// CHECK-LABEL: {{^}}by_10_s16:
// CHECK: vqdmulh.s16
RULE(by_10_s16, s16, s16, a / 10)
// CHECK-LABEL: {{^}}by_minus_7:
// CHECK: vm
RULE(by_minus_7, s32, s32, a / -7)
// CHECK-LABEL: {{^}}by_8_s16:
// CHECK: vshr.s16
RULE(by_8_s16, s16, s16, a / 8)
// CHECK-LABEL: {{^}}nudged:
// CHECK: vrshrn.i32
RULE(nudged, s16, s16, (a * b + (a * b >= 0 ? 1 << 14 : 1 - (1 << 14))) / 32768)
// CHECK-LABEL: {{^}}modulo_100:
// CHECK: vmull.u32
RULE(modulo_100, u32, u32, a % 100)
// CHECK-LABEL: {{^}}modulo_signed:
// CHECK: vm
RULE(modulo_signed, s8, s8, a % 5)
// CHECK-LABEL: {{^}}by_lane_u16:
// CHECK: vrecps.f32
RULE(by_lane_u16, u16, u16, a / (b | 1))
// CHECK-LABEL: {{^}}by_lane_s8:
// CHECK: vrecps.f32
RULE(by_lane_s8, s16, s8, a / (b | 1))
// CHECK-LABEL: {{^}}ones:
// CHECK: vcnt.8
RULE(ones, u8, u8, __builtin_popcount(a))
// CHECK-LABEL: {{^}}zeros:
// CHECK: vclz.i32
RULE(zeros, u32, u32, __builtin_clz(a | 1))
// CHECK-LABEL: {{^}}swap:
// CHECK: vrev32.8
RULE(swap, u32, u32, __builtin_bswap32(a))
// CHECK-LABEL: {{^}}table_16:
// CHECK: vtbl.8
RULE(table_16, u8, u8, digits[a & 15])
// CHECK-LABEL: {{^}}table_64:
// CHECK: vtbx.8
RULE(table_64, u8, u8, base64[a >> 2])
// clang-format on

int main(void) { return 0; }
