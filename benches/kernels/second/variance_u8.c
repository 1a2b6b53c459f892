/* Sums bytes and their squares, into a struct. */
#include "bench.h"

typedef struct {
  uint32_t sum;
  uint64_t squares;
} Moments;

__attribute__((noinline)) void kernel(Moments *m, const uint8_t *pixels,
                                      int n) {
  for (int i = 0; i < n; i++) {
    m->sum += pixels[i];
    m->squares += (uint32_t)(pixels[i] * pixels[i]);
  }
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *pixels = RANDOM(uint8_t, n);
  Moments m = {0, 0};
  while (bench_repeat())
    kernel(&m, pixels, n);
  CHECKSUM(&m.sum, 1);
  CHECKSUM(&m.squares, 1);
  return bench_finish();
}
