/* Resamples stereo sound from standard input from 44.1 to 48 kHz. */
#include "samplerate.h"
#include "workload.h"

int main(void) {
  enum { FRAMES = 1024 };
  static short samples[4 * FRAMES];
  static float in[2 * FRAMES], out[4 * FRAMES];
  int error;
  SRC_STATE *state = src_new(SRC_SINC_FASTEST, 2, &error);
  REQUIRE(state);
  for (int count; (count = fread(samples, 4, FRAMES, stdin));) {
    src_short_to_float_array(samples, in, 2 * count);
    SRC_DATA data = {.data_in = in,
                     .data_out = out,
                     .input_frames = count,
                     .output_frames = 2 * FRAMES,
                     .src_ratio = 48000.0 / 44100};
    REQUIRE(src_process(state, &data) == 0);
    hash_bytes(out, 2 * data.output_frames_gen * sizeof(float));
  }
  return print_hash();
}
