/* Rescales int32 accumulators to int8, as quantised networks do. */
#include "bench.h"

#include <algorithm>
#include <cstdint>

struct Scale {
  std::int32_t multiplier;
  int shift, zero_point;
};

__attribute__((noinline)) void kernel(std::int8_t *out, const std::int32_t *in,
                                      const Scale &scale, int n) {
  for (int i = 0; i < n; ++i) {
    auto high = static_cast<std::int32_t>(
        (std::int64_t{in[i]} * scale.multiplier + (1 << 30)) >> 31);
    out[i] = static_cast<std::int8_t>(
        std::clamp((high >> scale.shift) + scale.zero_point, -128, 127));
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int32_t *in = RANDOM(int32_t, n);
  int8_t *out = RANDOM(int8_t, n);
  Scale scale{opaque(1518500250), opaque(23), opaque(-3)};
  while (bench_repeat())
    kernel(out, in, scale, n);
  CHECKSUM(out, n);
  return bench_finish();
}
