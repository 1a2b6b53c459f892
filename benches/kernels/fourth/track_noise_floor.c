/* Updates the smoothed power and noise floor that each channel's state holds.
 */
#include "bench.h"

enum { BINS = 129 };

typedef struct {
  float smoothing, rise;
  int bins;
  float power[BINS], smoothed[BINS], floor[BINS];
} Tracker;

static void track(Tracker *t) {
  for (int k = 0; k < t->bins; k++) {
    t->smoothed[k] += t->smoothing * (t->power[k] - t->smoothed[k]);
    t->floor[k] *= t->rise;
    if (t->floor[k] > t->smoothed[k])
      t->floor[k] = t->smoothed[k];
  }
}

__attribute__((noinline)) void kernel(Tracker *trackers, int channels) {
  for (int c = 0; c < channels; c++)
    track(&trackers[c]);
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  int channels = (n + BINS - 1) / BINS;
  Tracker *trackers = RANDOM(Tracker, channels);
  for (int c = 0; c < channels; c++) {
    Tracker *t = &trackers[c];
    t->smoothing = 0.2f;
    t->rise = 1.01f;
    t->bins = n - c * BINS < BINS ? n - c * BINS : BINS;
    for (int k = 0; k < BINS; k++) {
      t->power[k] = 1.5f + random_float();
      t->smoothed[k] = 1.5f + random_float();
      t->floor[k] = 1.25f + random_float();
    }
  }
  while (bench_repeat())
    kernel(trackers, channels);
  CHECKSUM(trackers, channels);
  return bench_finish();
}
