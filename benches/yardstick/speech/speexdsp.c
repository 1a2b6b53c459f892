/* Removes noise and the echo of standard input from a microphone's signal. */
#include "speex/speex_echo.h"
#include "speex/speex_preprocess.h"
#include "workload.h"

int main(void) {
  enum { FRAME = 128, TAIL = 1024, RATE = 8000 };
  static short played[2 * FRAME], heard[FRAME], clean[FRAME];
  SpeexEchoState *echo = speex_echo_state_init(FRAME, TAIL);
  SpeexPreprocessState *noise = speex_preprocess_state_init(FRAME, RATE);
  speex_preprocess_ctl(noise, SPEEX_PREPROCESS_SET_ECHO_STATE, echo);
  while (fread(played + FRAME, sizeof heard, 1, stdin)) {
    for (int i = 0; i < FRAME; i++)
      heard[i] = played[i + 90] / 2 - played[i + 20] / 8 + next_random() % 64;
    speex_echo_cancellation(echo, heard, played + FRAME, clean);
    speex_preprocess_run(noise, clean);
    hash_bytes(clean, sizeof clean);
    memcpy(played, played + FRAME, sizeof heard);
  }
  return print_hash();
}
