/* Copies DMA descriptors field by field, rebasing the address of each. */
#include "bench.h"

typedef struct {
  uint32_t address, length, flags, tag, time_low, time_high;
} Descriptor;

__attribute__((noinline)) void kernel(Descriptor *dst, const Descriptor *src,
                                      uint32_t base, int n) {
  for (int i = 0; i < n; i++) {
    Descriptor d = src[i];
    d.address += base;
    dst[i] = d;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  Descriptor *src = RANDOM(Descriptor, n);
  Descriptor *dst = RANDOM(Descriptor, n);
  uint32_t base = random_u32();
  while (bench_repeat())
    kernel(dst, src, base, n);
  CHECKSUM(dst, n);
  return bench_finish();
}
