/* Demodulates bursts of on-off keying and measures their pulses. */
#include "baseband.h"
#include "pulse_detect.h"
#include "workload.h"

int main(void) {
  enum { COUNT = 16384, RATE = 250000, BURST = 8000 };
  static uint8_t samples[COUNT][2];
  static uint16_t envelope[COUNT];
  static int16_t am[COUNT], fm[COUNT];
  static filter_state_t filter;
  static demodfm_state_t demodulator;
  static pulse_data_t pulses, fsk_pulses;
  for (int i = 0; i < COUNT; i++) {
    int is_on = i > 2000 && i < BURST && i % 256 < (i / 256 % 3 ? 64 : 160);
    for (int part = 0; part < 2; part++)
      samples[i][part] =
          126 + is_on * triangle(20 * i + 64 * part, 64) + next_random() % 5;
  }
  baseband_init();
  pulse_detect_t *detector = pulse_detect_create();
  int found = 0;
  for (int block = 0; block < 8; block++) {
    envelope_detect(samples[0], envelope, COUNT);
    baseband_low_pass_filter(envelope, am, COUNT, &filter);
    baseband_demod_FM(samples[0], fm, COUNT, RATE, 0.1f, &demodulator);
    while (pulse_detect_package(detector, am, fm, COUNT, RATE, block * COUNT,
                                &pulses, &fsk_pulses, 0)) {
      hash_bytes(pulses.pulse, pulses.num_pulses * sizeof *pulses.pulse);
      found++;
    }
  }
  REQUIRE(found);
  hash_bytes(am, sizeof am);
  hash_bytes(fm, sizeof fm);
  return print_hash();
}
