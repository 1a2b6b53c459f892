/* Stands in for the workloads' header in a build for a profile, so that it is
 * given other data: other random numbers, and another place and time in the
 * scene and the sound. */
#ifndef TRAINING_WORKLOAD_H
#define TRAINING_WORKLOAD_H

#include "../../programs/workload.h"

__attribute__((constructor)) static void skip_random_numbers(void) {
  for (int i = 0; i < 1001; i++)
    next_random();
}

#define scene(x, y, channel, time)                                             \
  scene((x) + 23, (y) + 11, channel, (time) + 7)
#define sound(time) sound((time) + 30011)

#endif
