/* Turns the sizes of packets into 64-bit offsets in a file. */
#include "bench.h"

__attribute__((noinline)) uint64_t kernel(uint64_t *offsets,
                                          const uint32_t *sizes, size_t count,
                                          uint64_t position) {
  for (size_t i = 0; i < count; i++) {
    offsets[i] = position;
    position += (sizes[i] + 3) & ~3u;
  }
  return position;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint32_t *sizes = RANDOM(uint32_t, n);
  uint64_t *offsets = RANDOM(uint64_t, n);
  for (int i = 0; i < n; i++)
    sizes[i] = (uint32_t)random_between(200, i % 30 ? 40000 : 900000);
  uint64_t end = 0xfe000000u;
  while (bench_repeat())
    end = kernel(offsets, sizes, (size_t)n, end);
  CHECKSUM(&end, 1);
  CHECKSUM(offsets, n);
  return bench_finish();
}
