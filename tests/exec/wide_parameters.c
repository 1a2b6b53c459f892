/* Narrow data beside parameters of 32 bits, on both sides of each limit.
 * tests/lit/idioms.c holds this file's assembly against the CHECK lines. */
#include <stdint.h>
#include <stdio.h>

#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))

enum { COUNT = 256 + 3, EDGES = 30 };

static const int edges[EDGES] = {
    0,      1,      -1,      2,          100,       127,      128,    129,
    254,    255,    256,     257,        -127,      -128,     -129,   -255,
    -256,   32767,  32768,   65535,      65536,     65791,    -32768, -32769,
    -65535, -65536, 1 << 24, -(1 << 24), INT32_MAX, INT32_MIN};

static uint32_t hash;

/* No sum with these overflows. */
static int tame(int edge) {
  return MIN(MAX(edge, INT32_MIN + 0x20000), INT32_MAX - 0x20000);
}

/* A loop over `expression` in the elements a and b, the parameters p and q, and
 * d, a parameter that may be added. */
#define LOOP(name, Out, In, expression)                                        \
  __attribute__((noinline)) void name(Out *out, const In *as, const In *bs,    \
                                      int p, int q, int d, int n) {            \
    for (int i = 0; i < n; i++) {                                              \
      In a = as[i], b = bs[i];                                                 \
      (void)b;                                                                 \
      out[i] = (Out)(expression);                                              \
    }                                                                          \
  }                                                                            \
  __attribute__((constructor, optnone)) static void run_##name(void) {         \
    In as[COUNT], bs[COUNT];                                                   \
    Out out[COUNT];                                                            \
    for (int i = 0; i < COUNT; i++) {                                          \
      as[i] = (In)(sizeof(In) == 1 ? i : tame(edges[i % EDGES]) + i / 90 - 1); \
      bs[i] = as[i * 37 % (i + 1)];                                            \
    }                                                                          \
    for (int turn = 0; turn < EDGES * EDGES; turn++) {                         \
      int p = edges[turn % EDGES], q = edges[turn / EDGES];                    \
      name(out, as, bs, p, q, tame(edges[turn * 7 / 3 % EDGES]), COUNT);       \
      for (int i = turn % 4; i < COUNT; i += 4)                                \
        hash = (hash ^ (uint32_t)out[i]) * 16777619;                           \
    }                                                                          \
    printf(#name " %08x\n", hash);                                             \
  }

// clang-format off
// CHECK-LABEL: {{^}}above:
// CHECK: vcgt.u8
LOOP(above, uint8_t, uint8_t, a > p ? 255 : 0)
// CHECK-LABEL: {{^}}below:
// CHECK: vcgt.s8
LOOP(below, uint8_t, int8_t, a < p)
// CHECK-LABEL: {{^}}unsigned_range:
// CHECK: vc{{g[te]}}.u16
LOOP(unsigned_range, uint16_t, uint16_t, a >= (unsigned)p && a <= (unsigned)q)
// CHECK-LABEL: {{^}}replace:
// CHECK: vceq.i8
LOOP(replace, uint8_t, uint8_t, a == p ? q : a)
// CHECK-LABEL: {{^}}least:
// CHECK: vmin.u8
LOOP(least, uint8_t, uint8_t, MIN(a, p))
// CHECK-LABEL: {{^}}limit:
// CHECK: vmax.s16
LOOP(limit, int16_t, int16_t, MIN(MAX(a, p), q))
// CHECK-LABEL: {{^}}brighten:
// CHECK: vmax.u8
LOOP(brighten, uint8_t, uint8_t, MIN(MAX(a + d, 0), 255))
// CHECK-LABEL: {{^}}activate:
// CHECK: vmin.s8
LOOP(activate, int8_t, int8_t, MAX(MIN(a - d, p), q))
// CHECK-LABEL: {{^}}adaptive:
// CHECK: vcgt.s16
LOOP(adaptive, uint8_t, uint8_t, a > b - d)
// An overflow of this sum counts.
// CHECK-LABEL: {{^}}wrapping:
// CHECK: vcgt.s32
LOOP(wrapping, uint8_t, uint8_t, (int)(a + (unsigned)p) > q)
LOOP(wrapping_twin, uint8_t, uint8_t, ((int64_t)((a + (uint64_t)(unsigned)p) << 32) >> 32 < q) + (a == 0 ? 2 * (a + p > d) : 0))
LOOP(wide_floor, uint8_t, int8_t, MIN((int)MIN(MAX((int64_t)(a < 0 ? d : (a & 127) + MIN(p, 0)), q * 512ll), 100), d))
LOOP(reflected, int16_t, int16_t, MIN(MAX(d - a, p), q))
LOOP(distance, uint8_t, uint8_t, (a > b ? a - b : b - a) <= p ? a : b)
LOOP(shifted_equal, uint8_t, int8_t, a + d == p)
LOOP(wider_result, int32_t, uint8_t, MAX(a, p) ^ (a != q))
LOOP(halved, uint16_t, uint8_t, MIN(a >> 1, (unsigned)p) + (a >> 1 < q))
// clang-format on

int main(void) { return 0; }
