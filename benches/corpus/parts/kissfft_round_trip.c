/* Transforms a sound there and back with kissfft. */
#include "../../programs/workload.h"
#include "kiss_fft.h"

enum { SIZE = 480, ROUNDS = 12 };
static kiss_fft_cpx samples[SIZE], spectrum[SIZE], restored[SIZE];

int main(void) {
  kiss_fft_cfg forward = kiss_fft_alloc(SIZE, 0, NULL, NULL);
  kiss_fft_cfg back = kiss_fft_alloc(SIZE, 1, NULL, NULL);
  for (int i = 0; i < SIZE; i++)
    samples[i].r = sound(i) * 0x1p-15f;
  for (int round = 0; round < ROUNDS; round++) {
    kiss_fft(forward, samples, spectrum);
    kiss_fft(back, spectrum, restored);
  }
  hash_bytes(restored, sizeof restored);
  return print_hash();
}
