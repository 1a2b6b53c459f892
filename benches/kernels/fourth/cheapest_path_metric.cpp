/* Points at the trellis state with the lowest accumulated cost. */
#include "bench.h"

#include <algorithm>
#include <cstdint>

__attribute__((noinline)) const std::int16_t *kernel(const std::int16_t *first,
                                                     const std::int16_t *last) {
  return std::min_element(first, last);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  std::int16_t *metrics = RANDOM(std::int16_t, n);
  for (int i = 0; i < n; i++)
    metrics[i] = static_cast<std::int16_t>(random_between(-500, 1500) +
                                           random_between(0, 2000));
  std::uint32_t total = 0;
  while (bench_repeat())
    total += static_cast<std::uint32_t>(kernel(metrics, metrics + n) - metrics);
  CHECKSUM(&total, 1);
  return bench_finish();
}
