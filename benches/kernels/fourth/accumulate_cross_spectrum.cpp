/* Adds the product of one spectrum and the conjugate of another to a sum. */
#include "bench.h"

#include <complex>
#include <vector>

using Spectrum = std::vector<std::complex<float>>;

__attribute__((noinline)) void kernel(Spectrum &sum, const Spectrum &a,
                                      const Spectrum &b) {
  for (std::size_t bin = 0; bin < sum.size(); ++bin)
    sum[bin] += a[bin] * std::conj(b[bin]);
}

static Spectrum random_spectrum(int bins) {
  Spectrum spectrum(bins);
  for (auto &bin : spectrum) {
    bin.real(random_float());
    bin.imag(random_float());
  }
  return spectrum;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  Spectrum a = random_spectrum(n);
  Spectrum b = random_spectrum(n);
  Spectrum sum(n);
  while (bench_repeat())
    kernel(sum, a, b);
  CHECKSUM(sum.data(), n);
  return bench_finish();
}
