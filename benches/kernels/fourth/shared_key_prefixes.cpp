/* Measures the prefix that each sorted key shares with the one before it. */
#include "bench.h"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

__attribute__((noinline)) void
kernel(std::vector<std::uint32_t> &shared,
       const std::vector<std::string_view> &keys) {
  std::string_view previous;
  for (std::size_t k = 0; k < keys.size(); ++k) {
    std::string_view key = keys[k];
    auto ends =
        std::mismatch(key.begin(), key.end(), previous.begin(), previous.end());
    shared[k] = static_cast<std::uint32_t>(ends.first - key.begin());
    previous = key;
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  char *text = RANDOM(char, n);
  std::vector<std::string_view> keys;
  for (int at = 0; at < n;) {
    int length = std::min(random_between(64, 128), n - at);
    int common = random_between(40, 110);
    std::string_view before = keys.empty() ? std::string_view() : keys.back();
    for (int i = 0; i < length; i++) {
      if (i < static_cast<int>(before.size()) && i <= common)
        text[at + i] = static_cast<char>(before[i] + (i == common));
      else
        text[at + i] = static_cast<char>(random_between('A', 'Z'));
    }
    keys.emplace_back(text + at, length);
    at += length;
  }
  std::vector<std::uint32_t> shared(keys.size());
  while (bench_repeat())
    kernel(shared, keys);
  CHECKSUM(shared.data(), shared.size());
  return bench_finish();
}
