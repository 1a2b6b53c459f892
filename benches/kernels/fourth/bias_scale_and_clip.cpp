/* Adds a bias to each row, rescales it and clips it, in three passes. */
#include "bench.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

__attribute__((noinline)) void kernel(std::vector<std::int32_t> &out,
                                      const std::vector<std::int32_t> &sums,
                                      const std::vector<std::int32_t> &bias,
                                      int rows, int scale, int ceiling) {
  const std::size_t width = bias.size();
  for (int r = 0; r < rows; ++r) {
    auto source = sums.begin() + r * width;
    auto first = out.begin() + r * width, last = first + width;
    std::transform(source, source + width, bias.begin(), first, std::plus<>());
    std::for_each(first, last,
                  [scale](std::int32_t &v) { v = (v * scale + 2048) >> 12; });
    std::transform(first, last, first, [ceiling](std::int32_t v) {
      return std::clamp<std::int32_t>(v, 0, ceiling);
    });
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int rows = bench_rows(n), width = n / rows;
  std::vector<std::int32_t> sums(rows * width), out(rows * width), bias(width);
  for (auto &sum : sums)
    sum = random_between(-30000, 30000);
  for (auto &offset : bias)
    offset = random_between(-4000, 4000);
  int scale = opaque(37), ceiling = opaque(255);
  while (bench_repeat())
    kernel(out, sums, bias, rows, scale, ceiling);
  CHECKSUM(out.data(), out.size());
  return bench_finish();
}
