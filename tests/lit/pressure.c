// The offsets of these tables are constants, for which no load need wait.
// RUN: %clang -O3 -S %s -o /dev/null -Rpass=cortune-pressure 2>&1 | count 0

#include <stdint.h>

extern const uint16_t tables[8][256];

uint16_t checksum(uint16_t sum, const uint8_t *p, unsigned n) {
  for (; n >= 8; n -= 8, p += 8) {
    sum ^= p[0] << 8 | p[1];
    sum = tables[7][sum >> 8] ^ tables[6][sum & 255] ^ tables[5][p[2]] ^
          tables[4][p[3]] ^ tables[3][p[4]] ^ tables[2][p[5]] ^
          tables[1][p[6]] ^ tables[0][p[7]];
  }
  return sum;
}
