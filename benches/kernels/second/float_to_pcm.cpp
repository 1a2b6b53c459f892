/* Converts floats to 16-bit PCM with std::clamp. */
#include "bench.h"

#include <algorithm>
#include <cstdint>

__attribute__((noinline)) void kernel(std::int16_t *out, const float *in,
                                      std::size_t n) {
  std::transform(in, in + n, out, [](float sample) {
    return static_cast<std::int16_t>(
        std::clamp(sample * 40000.0f, -32768.0f, 32767.0f));
  });
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  float *in = random_floats(n);
  int16_t *out = RANDOM(int16_t, n);
  while (bench_repeat())
    kernel(out, in, (size_t)n);
  CHECKSUM(out, n);
  return bench_finish();
}
