/* Filters a sound and halves its rate with the routines of Opus's speech coder.
 */
#include "../../programs/workload.h"
#include "SigProc_FIX.h"

enum { FRAME = 960, ORDER = 16, FRAMES = 10 };
static opus_int16 in[FRAME], residual[FRAME], out[FRAME / 2], weights[ORDER];

int main(void) {
  for (int i = 0; i < FRAME; i++)
    in[i] = sound(i);
  for (int k = 0; k < ORDER; k++)
    weights[k] = (opus_int16)(2000 >> k / 2);
  opus_int32 state[2] = {0};
  for (int frame = 0; frame < FRAMES; frame++) {
    silk_LPC_analysis_filter(residual, in, weights, FRAME, ORDER, 0);
    silk_resampler_down2(state, out, residual, FRAME);
    hash_bytes(out, sizeof out);
  }
  return print_hash();
}
