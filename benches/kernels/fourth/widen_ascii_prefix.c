/* Converts UTF-8 to UTF-16 up to the first byte that is not ASCII. */
#include "bench.h"

__attribute__((noinline)) size_t kernel(uint16_t *out, size_t room,
                                        const uint8_t *in, size_t length) {
  size_t done = 0;
  while (done < length && done < room) {
    uint8_t byte = in[done];
    if (byte & 0x80)
      break;
    out[done++] = byte;
  }
  return done;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *in = RANDOM(uint8_t, n);
  uint16_t *out = RANDOM(uint16_t, n);
  for (int i = 0; i < n; i++)
    in[i] = (uint8_t)random_between(' ', '~');
  if (n > 16) {
    in[n - 7] = 0xc3;
    in[n - 6] = 0xa9;
  }
  size_t room = (size_t)opaque(n);
  uint32_t total = 0;
  while (bench_repeat())
    total += (uint32_t)kernel(out, room, in, (size_t)n);
  CHECKSUM(&total, 1);
  CHECKSUM(out, n);
  return bench_finish();
}
