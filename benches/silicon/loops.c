/* Small loops that do what published latency and bandwidth tests describe. */
#include <stdint.h>

#define KIB 1024
#define MIB (1024 * KIB)
#define STREAM (4 * MIB) /* larger than any L2 */
#define TURNS 1024
#define STEPS 16384

static uint32_t memory[10 * MIB / 4] __attribute__((aligned(4096)));
static uint32_t *const source = memory;
static uint32_t *const target = memory + 5 * MIB / 4 + 512;
static uint32_t cursor, seed;

static void prepare_all(void) {}

static uint32_t next_random(void) {
  seed = seed * 1664525 + 1013904223;
  return seed >> 8;
}

#define SCRATCH                                                                \
  "r4", "r5", "r6", "r8", "r9", "r10", "r11", "r12", "d0", "d1", "d2", "d3",   \
      "d4", "d5", "d6", "d7", "cc", "memory"

/* Runs `body` once for each `step` of `count`, with %[from] and %[to] set. */
#define LOOP(count, step, body)                                                \
  do {                                                                         \
    uint32_t *from = source, *to = target, left = (count);                     \
    __asm__ volatile(".syntax unified\n.balign 16\n1:\n" body "\n"             \
                     "subs %[left], %[left], #" #step "\n bgt 1b"              \
                     : [from] "+r"(from), [to] "+r"(to), [left] "+r"(left)     \
                     :                                                         \
                     : SCRATCH);                                               \
  } while (0)

#define REPEAT(text) LOOP(TURNS, 32, ".rept 32\n" text "\n.endr")

/* Links the first `bytes` into a ring of nodes, in order or shuffled. */
static void link_ring(uint32_t bytes, uint32_t stride, int shuffled) {
  uint32_t nodes = bytes / stride, words = stride / 4;
  for (uint32_t i = 0; i < nodes; i++)
    memory[i * words] =
        (uint32_t)&memory[(shuffled ? i : (i + 1) % nodes) * words];
  /* Sattolo's shuffle leaves a single cycle. */
  for (uint32_t i = nodes - 1; shuffled && i > 0; i--) {
    uint32_t other = (uint64_t)next_random() * i >> 24,
             kept = memory[i * words];
    memory[i * words] = memory[other * words];
    memory[other * words] = kept;
  }
  cursor = (uint32_t)memory;
}

static void chase(void) {
  uint32_t node = cursor;
  for (int i = 0; i < STEPS; i += 32)
    __asm__ volatile(".rept 32\n ldr %0, [%0]\n.endr" : "+r"(node)::"memory");
  cursor = node;
}

static void touch(uint32_t bytes) {
  for (uint32_t i = 0; i < bytes / 4; i += 8)
    (void)((volatile uint32_t *)memory)[i];
}

/* Reads one or two random words at a time, each time after the last has
 * arrived. */
static inline void read_randomly(uint32_t bytes, int pair) {
  uint32_t state = seed, mask = bytes / 4 - 1;
  for (int i = 0; i < STEPS; i++) {
    uint32_t first = state * 1664525 + 1013904223;
    uint32_t second = first * 1664525 + 1013904223;
    uint32_t one = first >> 8 & mask, other = second >> 8 & mask;
    __asm__("" : "+r"(one), "+r"(other));
    if (pair)
      __asm__ volatile("ldr %0, [%2, %0, lsl #2]\n ldr %1, [%2, %1, lsl #2]"
                       : "+&r"(one), "+&r"(other)
                       : "r"(memory));
    else
      __asm__ volatile("ldr %0, [%2, %0, lsl #2]\n mov %1, #0"
                       : "+&r"(one), "+&r"(other)
                       : "r"(memory));
    state = second | one | other;
  }
  seed = state;
}

#define VST "vst1.32 {d0}, [%[from]]\n"
#define VLD "vld1.32 {d0}, [%[from]]\n"
#define C_COPY                                                                 \
  "ldrd r4, r5, [%[from]]\n ldrd r8, r9, [%[from], #8]\n"                      \
  "ldrd r10, r11, [%[from], #16]\n strd r4, r5, [%[to]]\n"                     \
  "ldrd r4, r5, [%[from], #24]\n strd r8, r9, [%[to], #8]\n"                   \
  "strd r10, r11, [%[to], #16]\n strd r4, r5, [%[to], #24]\n"                  \
  "add %[from], %[from], #32\n add %[to], %[to], #32\n"
#define NEON_READ                                                              \
  "vld1.32 {d0-d3}, [%[from]]!\n vadd.i32 q2, q2, q0\n vadd.i32 q3, q3, q1\n"
#define NEON_STORE "vst1.32 {d0-d3}, [%[to]:256]!\n"
#define NEON_COPY "vld1.32 {d0-d3}, [%[from]]!\n" NEON_STORE
/* Adds eight pixels to the target, with saturation. */
#define BLEND                                                                  \
  "vld1.32 {d0-d3}, [%[from]]!\n vld1.32 {d4-d7}, [%[to]:128]\n"               \
  "vqadd.u8 q0, q0, q2\n vqadd.u8 q1, q1, q3\n"                                \
  "vst1.32 {d0-d3}, [%[to]:128]!\n"
/* Prefetches both images as pixman does: it ramps the distance up, and has a
 * test for the end of the row, where it touches the next. */
#define ROW_PREFETCH                                                           \
  "tst r5, #15\n addne r4, r4, #8\n subne r5, r5, #1\n"                        \
  "pld [%[from], #320]\n pld [%[to], #320]\n cmp %[left], #0\n"                \
  "subeq r4, r4, r6\n subseq r5, r5, #16\n"                                    \
  "ldrbeq r8, [%[from], r6, lsl #2]!\n ldrbeq r8, [%[to], r6, lsl #2]!\n"

// clang-format off
#define CASES \
  CASE(add_chain, TURNS, , REPEAT("add r4, r4, r5")) \
  CASE(multiply_chain, TURNS, , REPEAT("mul r4, r4, r5")) \
  CASE(float_add, TURNS, , REPEAT("vadd.f32 s0, s0, s1")) \
  CASE(float_multiply, TURNS, , REPEAT("vmul.f32 s0, s0, s1")) \
  CASE(float_divide, TURNS, , REPEAT("vdiv.f32 s0, s0, s1")) \
  CASE(double_add, TURNS, , REPEAT("vadd.f64 d0, d0, d1")) \
  CASE(double_multiply, TURNS, , REPEAT("vmul.f64 d0, d0, d1")) \
  CASE(double_divide, TURNS, , REPEAT("vdiv.f64 d0, d0, d1")) \
  CASE(neon_to_core, TURNS, , REPEAT("vmov.32 r4, d0[0]\n add r5, r5, r4")) \
  CASE(stride_31k, STEPS, link_ring(31 * KIB, 128, 0), chase()) \
  CASE(stride_125k, STEPS, link_ring(125 * KIB, 128, 0), chase()) \
  CASE(stride_1000k, STEPS, link_ring(1000 * KIB, 128, 0), chase()) \
  CASE(chase_16k, STEPS, link_ring(16 * KIB, 64, 1), chase()) \
  CASE(chase_128k, STEPS, link_ring(128 * KIB, 64, 1), chase()) \
  CASE(chase_256k, STEPS, link_ring(256 * KIB, 64, 1), chase()) \
  CASE(chase_2m, STEPS, link_ring(2 * MIB, 64, 1), chase()) \
  CASE(chase_8m, STEPS, link_ring(8 * MIB, 64, 1), chase()) \
  CASE(random_l1, STEPS, touch(4 * KIB), read_randomly(4 * KIB, 0)) \
  CASE(random_64k, STEPS, touch(64 * KIB), read_randomly(64 * KIB, 0)) \
  CASE(random_8m, STEPS, touch(8 * MIB), read_randomly(8 * MIB, 0)) \
  CASE(pair_l1, STEPS, touch(4 * KIB), read_randomly(4 * KIB, 1)) \
  CASE(pair_64k, STEPS, touch(64 * KIB), read_randomly(64 * KIB, 1)) \
  CASE(pair_8m, STEPS, touch(8 * MIB), read_randomly(8 * MIB, 1)) \
  CASE(vst_ldr_same, TURNS, touch(KIB), REPEAT(VST "ldr r4, [%[from], #8]")) \
  CASE(vst_ldr_line, TURNS, touch(KIB), REPEAT(VST "ldr r4, [%[from], #32]")) \
  CASE(vst_ldr_apart, TURNS, touch(KIB), REPEAT(VST "ldr r4, [%[from], #128]")) \
  CASE(vld_str_same, TURNS, touch(KIB), REPEAT(VLD "str r4, [%[from], #8]")) \
  CASE(vld_str_line, TURNS, touch(KIB), REPEAT(VLD "str r4, [%[from], #32]")) \
  CASE(vld_str_apart, TURNS, touch(KIB), REPEAT(VLD "str r4, [%[from], #128]")) \
  CASE(vst_str_same, TURNS, touch(KIB), REPEAT(VST "str r4, [%[from], #8]")) \
  CASE(vst_str_line, TURNS, touch(KIB), REPEAT(VST "str r4, [%[from], #32]")) \
  CASE(vst_str_apart, TURNS, touch(KIB), REPEAT(VST "str r4, [%[from], #128]")) \
  CASE(word_read, STREAM, , LOOP(STREAM, 16, "ldr r4, [%[from]], #16\n add r5, r5, r4")) \
  CASE(word_fill, STREAM, , LOOP(STREAM, 16, "str r4, [%[to]], #16")) \
  CASE(word_copy, STREAM, , LOOP(STREAM, 16, "ldr r4, [%[from]], #16\n str r4, [%[to]], #16")) \
  CASE(c_copy, STREAM, , LOOP(STREAM, 32, C_COPY)) \
  CASE(c_copy_pld, STREAM, , LOOP(STREAM, 32, "pld [%[from], #256]\n" C_COPY)) \
  CASE(neon_read, STREAM, , LOOP(STREAM, 32, NEON_READ)) \
  CASE(neon_read_pld, STREAM, , LOOP(STREAM, 32, "pld [%[from], #512]\n" NEON_READ)) \
  CASE(neon_copy, STREAM, , LOOP(STREAM, 32, NEON_COPY)) \
  CASE(neon_copy_pld, STREAM, , LOOP(STREAM, 64, "pld [%[from], #256]\n" NEON_COPY NEON_COPY)) \
  CASE(neon_fill, STREAM, , LOOP(STREAM, 32, NEON_STORE)) \
  CASE(blend, STREAM, , LOOP(STREAM, 32, BLEND)) \
  CASE(blend_pld, STREAM, , LOOP(STREAM, 32, BLEND ROW_PREFETCH)) \
  CASE(blend_l1, 4 * KIB, , LOOP(4 * KIB, 32, BLEND)) \
  CASE(blend_l1_pld, 4 * KIB, , LOOP(4 * KIB, 32, BLEND ROW_PREFETCH))
// clang-format on
#include "cases.h"
