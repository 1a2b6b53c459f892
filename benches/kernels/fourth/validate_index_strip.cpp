/* Finds where a triangle strip ends and checks that its vertices exist. */
#include "bench.h"

#include <algorithm>
#include <cstdint>
#include <vector>

constexpr std::uint16_t restart = 0xffff;

__attribute__((noinline)) int kernel(const std::vector<std::uint16_t> &indices,
                                     unsigned vertices) {
  auto end = std::find(indices.begin(), indices.end(), restart);
  bool valid = std::all_of(indices.begin(), end, [vertices](std::uint16_t i) {
    return i < vertices;
  });
  return valid ? static_cast<int>(end - indices.begin()) : -1;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int vertices = opaque(3000);
  std::vector<std::uint16_t> indices(n);
  for (auto &index : indices)
    index = static_cast<std::uint16_t>(random_between(0, vertices - 1));
  if (n > 0)
    indices[n - 1 - n / 40] = restart;
  std::uint32_t total = 0;
  while (bench_repeat())
    total += kernel(indices, vertices);
  CHECKSUM(&total, 1);
  return bench_finish();
}
