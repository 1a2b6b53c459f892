/* Adds an echo to samples through a circular delay line. */
#include "bench.h"

typedef struct {
  int16_t *line;
  int length, cursor;
  int16_t feedback;
} Echo;

__attribute__((noinline)) void kernel(Echo *echo, int16_t *out,
                                      const int16_t *in, int n) {
  int cursor = echo->cursor;
  for (int i = 0; i < n; i++) {
    int mixed = in[i] + (echo->line[cursor] * echo->feedback >> 15);
    if (mixed > INT16_MAX)
      mixed = INT16_MAX;
    else if (mixed < INT16_MIN)
      mixed = INT16_MIN;
    echo->line[cursor] = (int16_t)mixed;
    out[i] = (int16_t)mixed;
    if (++cursor >= echo->length)
      cursor = 0;
  }
  echo->cursor = cursor;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int length = opaque(1103);
  Echo echo = {RANDOM(int16_t, length), length, 0, (int16_t)opaque(14000)};
  int16_t *in = RANDOM(int16_t, n);
  int16_t *out = RANDOM(int16_t, n);
  for (int i = 0; i < n; i++)
    in[i] = (int16_t)random_between(-22000, 22000);
  while (bench_repeat())
    kernel(&echo, out, in, n);
  CHECKSUM(out, n);
  CHECKSUM(echo.line, length);
  CHECKSUM(&echo.cursor, 1);
  return bench_finish();
}
