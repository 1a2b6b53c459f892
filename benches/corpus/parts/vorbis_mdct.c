/* Transforms blocks of sound there and back with Vorbis's MDCT. */
#include "../../programs/workload.h"
#include "mdct.h"

enum { SIZE = 512, BLOCKS = 24 };
static float samples[SIZE], spectrum[SIZE], restored[SIZE];

int main(void) {
  mdct_lookup tables;
  mdct_init(&tables, SIZE);
  for (int i = 0; i < SIZE; i++)
    samples[i] = sound(i) * 0x1p-15f;
  for (int block = 0; block < BLOCKS; block++) {
    mdct_forward(&tables, samples, spectrum);
    mdct_backward(&tables, spectrum, restored);
  }
  hash_bytes(restored, sizeof restored);
  return print_hash();
}
