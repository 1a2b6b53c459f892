/* Removes the noise from the speech of standard input. */
#include "workload.h"

#include "rnnoise.h"

int main(void) {
  enum { FRAME = 480 };
  DenoiseState *state = rnnoise_create(NULL);
  REQUIRE(state);
  for (int16_t samples[FRAME]; fread(samples, sizeof samples, 1, stdin);) {
    float frame[FRAME];
    for (int i = 0; i < FRAME; i++)
      frame[i] = samples[i];
    rnnoise_process_frame(state, frame, frame);
    for (int i = 0; i < FRAME; i++)
      samples[i] = frame[i];
    hash_bytes(samples, sizeof samples);
  }
  return print_hash();
}
