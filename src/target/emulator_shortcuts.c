// Compiled into QEMU, near the top of target/arm/tcg/vec_helper.c, to make it
// faster. A guest sees no difference, and a QEMU without it serves too.

// The core registers of the calling thread, for the tracer. QEMU's own way to
// read one goes through its debugger's stub and a GLib array.
__attribute__((visibility("default"))) const uint32_t *cortune_registers(void);
const uint32_t *cortune_registers(void) { return cpu_env(current_cpu)->regs; }

// QEMU computes NEON's floats with a call for each lane. The host computes all
// lanes at once where that raises no new flag. The rest is left to QEMU's
// helpers, which are renamed at the end of this file.

typedef float Floats __attribute__((vector_size(16)));
typedef int32_t Words __attribute__((vector_size(16)));
typedef uint64_t Halves __attribute__((vector_size(16)));

static inline bool is_d_or_q(uint32_t desc) {
  return simd_maxsz(desc) <= 16 && simd_oprsz(desc) == simd_maxsz(desc);
}

static inline Floats read_lanes(const uint64_t *from, uint32_t desc) {
  return (Floats)(Halves){from[0], simd_oprsz(desc) > 8 ? from[1] : 0};
}

static inline Floats read_one_lane(const float *from, uint32_t desc) {
  float lane = from[H4(simd_data(desc))];
  return (Floats){lane, lane, lane, lane};
}

static inline void write_lanes(uint64_t *to, Floats lanes, uint32_t desc) {
  to[0] = ((Halves)lanes)[0];
  if (simd_oprsz(desc) > 8)
    to[1] = ((Halves)lanes)[1];
}

static inline bool all(Words lanes) {
  return (((Halves)lanes)[0] & ((Halves)lanes)[1]) == UINT64_MAX;
}

// Whether a result may be rounded as the host does it, unnoticed.
static inline bool rounds_silently(const float_status *status) {
  return status->float_exception_flags & float_flag_inexact &&
         status->float_rounding_mode == float_round_nearest_even;
}

// Zero, or from 2^-60 to 2^60. With such operands a + b * c cannot overflow,
// and neither it nor the product is ever denormal.
static inline Words is_tame(Floats lanes) {
  Words size = (Words)lanes & INT32_MAX;
  return (size == 0) |
         ((size >= (127 - 60) << 23) & (size <= (127 + 60) << 23));
}

// Keeps the host's compiler from fusing a product into a sum.
static inline Floats rounded(Floats product) {
  volatile Floats kept = product;
  return kept;
}

#define ARITHMETIC(NAME, ACCUMULATES, READ_M, RESULT)                          \
  void slow_##NAME(void *, void *, void *, float_status *, uint32_t);          \
  void helper_##NAME(void *vd, void *vn, void *vm, float_status *status,       \
                     uint32_t desc) {                                          \
    Floats d = ACCUMULATES ? read_lanes(vd, desc) : (Floats){0};               \
    Floats n = read_lanes(vn, desc), m = READ_M(vm, desc);                     \
    if (is_d_or_q(desc) && rounds_silently(status) &&                          \
        all(is_tame(d) & is_tame(n) & is_tame(m)))                             \
      write_lanes(vd, RESULT, desc);                                           \
    else                                                                       \
      slow_##NAME(vd, vn, vm, status, desc);                                   \
  }

ARITHMETIC(gvec_fadd_s, false, read_lanes, (n + m))
ARITHMETIC(gvec_fsub_s, false, read_lanes, (n - m))
ARITHMETIC(gvec_fmul_s, false, read_lanes, (n * m))
ARITHMETIC(gvec_fmla_s, true, read_lanes, (d + rounded(n * m)))
ARITHMETIC(gvec_fmls_s, true, read_lanes, (d - rounded(n * m)))
ARITHMETIC(gvec_fmul_idx_s, false, read_one_lane, (n * m))
ARITHMETIC(gvec_fmla_nf_idx_s, true, read_one_lane, (d + rounded(n * m)))
ARITHMETIC(gvec_fmls_nf_idx_s, true, read_one_lane, (d - rounded(n * m)))

// Integers of 24 bits need no rounding, and a power of two scales exactly.
#define FROM_INTEGERS(NAME, FRACTION_BITS)                                     \
  void slow_##NAME(void *, void *, float_status *, uint32_t);                  \
  void helper_##NAME(void *vd, void *vn, float_status *status,                 \
                     uint32_t desc) {                                          \
    Words n = (Words)read_lanes(vn, desc);                                     \
    Floats scale = (Floats)((Words){0} + ((127 - FRACTION_BITS) << 23));       \
    if (is_d_or_q(desc) &&                                                     \
        (rounds_silently(status) || all((n >= -(1 << 24)) & (n <= 1 << 24))))  \
      write_lanes(vd, __builtin_convertvector(n, Floats) * scale, desc);       \
    else                                                                       \
      slow_##NAME(vd, vn, status, desc);                                       \
  }

FROM_INTEGERS(gvec_sitos, 0)
FROM_INTEGERS(gvec_vcvt_sf, simd_data(desc))

#define helper_gvec_fadd_s slow_gvec_fadd_s
#define helper_gvec_fsub_s slow_gvec_fsub_s
#define helper_gvec_fmul_s slow_gvec_fmul_s
#define helper_gvec_fmla_s slow_gvec_fmla_s
#define helper_gvec_fmls_s slow_gvec_fmls_s
#define helper_gvec_fmul_idx_s slow_gvec_fmul_idx_s
#define helper_gvec_fmla_nf_idx_s slow_gvec_fmla_nf_idx_s
#define helper_gvec_fmls_nf_idx_s slow_gvec_fmls_nf_idx_s
#define helper_gvec_sitos slow_gvec_sitos
#define helper_gvec_vcvt_sf slow_gvec_vcvt_sf
