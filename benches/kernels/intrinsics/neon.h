/* Support for the kernels in NEON intrinsics. */
#include <arm_neon.h>
#include <stddef.h>

#define UNROLL _Pragma("GCC unroll 8")

static inline int disjoint(const void *a, size_t a_bytes, const void *b,
                           size_t b_bytes) {
  return (uintptr_t)a + a_bytes <= (uintptr_t)b ||
         (uintptr_t)b + b_bytes <= (uintptr_t)a;
}
