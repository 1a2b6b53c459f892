/* Sends standard input through a V.23 modem, over a line with an echo. */
#include "workload.h"

#include "spandsp/telephony.h"

#include "spandsp/async.h"
#include "spandsp/complex.h"
#include "spandsp/logging.h"
#include "spandsp/super_tone_rx.h"

#include "spandsp/dtmf.h"
#include "spandsp/echo.h"
#include "spandsp/fsk.h"

static int get_bit(void *unused) {
  static int bits = 1;
  if (bits == 1)
    bits = (getchar() & 255) | 256;
  int bit = bits & 1;
  bits >>= 1;
  return bit;
}

static void put_bit(void *unused, int bit) { hash_bytes(&bit, sizeof bit); }

int main(void) {
  enum { FRAME = 160, TAPS = 128 };
  static int16_t sent[2 * FRAME], back[FRAME];
  const fsk_spec_t *v23 = &preset_fsk_specs[FSK_V23CH1];
  fsk_tx_state_t *sender = fsk_tx_init(NULL, v23, get_bit, NULL);
  fsk_rx_state_t *receiver =
      fsk_rx_init(NULL, v23, FSK_FRAME_MODE_SYNC, put_bit, NULL);
  echo_can_state_t *canceller = echo_can_init(TAPS, ECHO_CAN_USE_ADAPTION);
  dtmf_rx_state_t *keys = dtmf_rx_init(NULL, NULL, NULL);
  while (!feof(stdin)) {
    fsk_tx(sender, sent + FRAME, FRAME);
    fsk_rx(receiver, sent + FRAME, FRAME);
    for (int i = 0; i < FRAME; i++)
      back[i] =
          echo_can_update(canceller, sent[FRAME + i], sent[FRAME + i - 40] / 8);
    dtmf_rx(keys, back, FRAME);
    hash_bytes(back, sizeof back);
    memcpy(sent, sent + FRAME, sizeof back);
  }
  return print_hash();
}
