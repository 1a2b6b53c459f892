/* Subtracts Q15 vectors in pairs, saturating, and sums the squared errors. */
#include "bench.h"

#include <string.h>

#ifdef __ARM_FEATURE_SIMD32
#include <arm_acle.h>

static inline int32_t subtract_pairs(int32_t a, int32_t b) {
  return __qsub16(a, b);
}

static inline int32_t add_products(int32_t a, int32_t b, int32_t sum) {
  int32_t result;
  __asm__ volatile("smlad %0, %1, %2, %3"
                   : "=r"(result)
                   : "r"(a), "r"(b), "r"(sum));
  return result;
}
#else
static inline uint32_t saturated_half(int32_t v) {
  return (uint16_t)(v > 32767 ? 32767 : v < -32768 ? -32768 : v);
}

static inline int32_t subtract_pairs(int32_t a, int32_t b) {
  return (int32_t)(saturated_half((int16_t)a - (int16_t)b) |
                   saturated_half((a >> 16) - (b >> 16)) << 16);
}

static inline int32_t add_products(int32_t a, int32_t b, int32_t sum) {
  return (int32_t)((uint32_t)sum + (uint32_t)((int16_t)a * (int16_t)b) +
                   (uint32_t)((a >> 16) * (b >> 16)));
}
#endif

static inline int32_t next_pair(const int16_t **p) {
  int32_t pair;
  memcpy(&pair, *p, sizeof pair);
  *p += 2;
  return pair;
}

__attribute__((noinline)) int32_t kernel(const int16_t *a, const int16_t *b,
                                         uint32_t count) {
  int32_t sum = 0, error;
  for (uint32_t blocks = count >> 2; blocks > 0; blocks--) {
    error = subtract_pairs(next_pair(&a), next_pair(&b));
    sum = add_products(error, error, sum);
    error = subtract_pairs(next_pair(&a), next_pair(&b));
    sum = add_products(error, error, sum);
  }
  for (uint32_t rest = count & 3; rest > 0; rest--) {
    error = subtract_pairs((uint16_t)*a++, (uint16_t)*b++);
    sum = add_products(error, error, sum);
  }
  return sum;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int16_t *a = RANDOM(int16_t, n);
  int16_t *b = RANDOM(int16_t, n);
  for (int i = 0; i < n; i++) {
    a[i] = (int16_t)random_between(-30000, 30000);
    b[i] = (int16_t)(a[i] + random_between(-400, 400));
  }
  uint32_t total = 0;
  while (bench_repeat())
    total += (uint32_t)kernel(a, b, (uint32_t)n);
  CHECKSUM(&total, 1);
  return bench_finish();
}
