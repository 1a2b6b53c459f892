/* Mixes, filters and resamples the complex samples of standard input. */
#include <complex.h>

#include "liquid.h"
#include "workload.h"

int main(void) {
  enum { BLOCK = 480, FACTOR = 4, KEPT = BLOCK / FACTOR, TAPS = 65 };
  static int16_t samples[BLOCK][2];
  static float complex wide[BLOCK], narrow[KEPT], out[2 * KEPT];
  float taps[TAPS];
  for (int i = 0; i < TAPS; i++)
    taps[i] = (TAPS / 2 + 1 - abs(i - TAPS / 2)) / 1024.0f;
  nco_crcf mixer = nco_crcf_create(LIQUID_NCO);
  nco_crcf_set_frequency(mixer, 0.125f);
  firdecim_crcf decimator = firdecim_crcf_create(FACTOR, taps, TAPS);
  iirfilt_crcf blocker = iirfilt_crcf_create_dc_blocker(0.01f);
  firinterp_crcf shaper = firinterp_crcf_create(2, taps, TAPS);
  while (fread(samples, sizeof samples, 1, stdin)) {
    for (int i = 0; i < BLOCK; i++)
      wide[i] =
          __builtin_complex(samples[i][0] / 8192.0f, samples[i][1] / 8192.0f);
    nco_crcf_mix_block_down(mixer, wide, wide, BLOCK);
    firdecim_crcf_execute_block(decimator, wide, KEPT, narrow);
    iirfilt_crcf_execute_block(blocker, narrow, KEPT, narrow);
    firinterp_crcf_execute_block(shaper, narrow, KEPT, out);
    hash_bytes(out, sizeof out);
  }
  return print_hash();
}
