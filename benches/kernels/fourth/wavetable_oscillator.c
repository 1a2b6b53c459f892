/* Mixes in a wavetable voice with linear interpolation. */
#include "bench.h"

typedef struct {
  const int16_t *table;
  uint32_t phase, step;
  int16_t gain;
} voice;

__attribute__((noinline)) void kernel(voice *v, int32_t *mix, size_t frames) {
  uint32_t phase = v->phase;
  for (size_t i = 0; i < frames; i++) {
    uint32_t index = phase >> 22;
    int32_t frac = (phase >> 8) & 0x3fff;
    int32_t a = v->table[index], b = v->table[index + 1];
    mix[i] += (a + ((b - a) * frac >> 14)) * v->gain >> 15;
    phase += v->step;
  }
  v->phase = phase;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int16_t *table = RANDOM(int16_t, 1025);
  for (int i = 0; i < 1025; i++) {
    int t = i % 512, y = t * (512 - t) / 3;
    table[i] = i & 512 ? -y : y;
  }
  int32_t *mix = RANDOM(int32_t, n);
  for (int i = 0; i < n; i++)
    mix[i] /= 65536;
  voice v = {table, 0, 39370534, 9000};
  while (bench_repeat())
    kernel(&v, mix, n);
  CHECKSUM(mix, n);
  CHECKSUM(&v.phase, 1);
  return bench_finish();
}
