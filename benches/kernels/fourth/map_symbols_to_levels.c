/* Adds to a carrier the amplitude that each three-bit symbol stands for. */
#include "bench.h"

typedef struct {
  int8_t levels[8];
  int16_t gain;
} Modulator;

__attribute__((noinline)) void kernel(const Modulator *modulator,
                                      int16_t *signal, const uint8_t *symbols,
                                      size_t count) {
  for (size_t i = 0; i < count; i++) {
    unsigned gray = (symbols[i] ^ symbols[i] >> 1) & 7;
    signal[i] =
        (int16_t)(signal[i] / 2 + modulator->levels[gray] * modulator->gain);
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  Modulator *modulator = RANDOM(Modulator, 1);
  for (int k = 0; k < 8; k++)
    modulator->levels[k] = (int8_t)(30 * k - 105 + random_between(-3, 3));
  modulator->gain = (int16_t)random_between(100, 140);
  uint8_t *symbols = RANDOM(uint8_t, n);
  int16_t *signal = RANDOM(int16_t, n);
  for (int i = 0; i < n; i++)
    symbols[i] &= 7;
  while (bench_repeat())
    kernel(modulator, signal, symbols, (size_t)n);
  CHECKSUM(signal, n);
  return bench_finish();
}
