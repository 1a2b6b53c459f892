/* Computes a reflected CRC-32 one byte at a time from a table. */
#include "bench.h"

__attribute__((noinline)) uint32_t kernel(uint32_t crc, const uint8_t *data,
                                          size_t n, const uint32_t *table) {
  crc = ~crc;
  for (size_t i = 0; i < n; i++)
    crc = table[(crc ^ data[i]) & 0xff] ^ crc >> 8;
  return ~crc;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  uint8_t *data = RANDOM(uint8_t, n);
  uint32_t *table = RANDOM(uint32_t, 256);
  uint32_t crc = 0;
  for (uint32_t i = 0; i < 256; i++) {
    table[i] = i;
    for (int bit = 0; bit < 8; bit++)
      table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320u : 0);
  }
  while (bench_repeat())
    crc = kernel(crc, data, (size_t)n, table);
  CHECKSUM(&crc, 1);
  return bench_finish();
}
