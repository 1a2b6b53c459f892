/* Transforms frames of sound there and back: complex and real, at sizes with
 * several radices. */
#include "kiss_fftr.h"
#include "workload.h"

enum { LARGEST = 4096, SAMPLES_PER_SIZE = 16384 };

static float samples[LARGEST], restored[LARGEST];
static kiss_fft_cpx signal_in[LARGEST], spectrum[LARGEST], signal_out[LARGEST];

static void transform(int size) {
  kiss_fft_cfg forward = kiss_fft_alloc(size, 0, NULL, NULL),
               back = kiss_fft_alloc(size, 1, NULL, NULL);
  kiss_fftr_cfg real_forward = kiss_fftr_alloc(size, 0, NULL, NULL);
  kiss_fftr_cfg real_back = kiss_fftr_alloc(size, 1, NULL, NULL);
  for (int done = 0; done < SAMPLES_PER_SIZE; done += size) {
    kiss_fft(forward, signal_in, spectrum);
    kiss_fft(back, spectrum, signal_out);
    kiss_fftr(real_forward, samples, spectrum);
    kiss_fftri(real_back, spectrum, restored);
  }
  REQUIRE(fabsf(restored[5] / size - samples[5]) < 1e-3f);
  hash_bytes(signal_out, size * sizeof *signal_out);
  hash_bytes(restored, size * sizeof *restored);
  free(forward);
  free(back);
  free(real_forward);
  free(real_back);
}

int main(void) {
  for (int i = 0; i < LARGEST; i++) {
    samples[i] = sound(i) * 0x1p-15f;
    signal_in[i] = (kiss_fft_cpx){samples[i], samples[i / 2]};
  }
  static const int sizes[] = {256, 480, 1000, 1024, LARGEST};
  for (int i = 0; i < 5; i++)
    transform(sizes[i]);
  return print_hash();
}
