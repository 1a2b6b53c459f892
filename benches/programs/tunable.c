/* Runs the workload that the macro WORKLOAD names. With an argument, it gets
 * other text, pictures and sound: the data that a tuner must not have seen. */
#include "workload.h"

static int shift;

#define scene(x, y, channel, time)                                             \
  scene((x) - shift, (y) + shift / 2, channel, (time) + shift / 4)
#define sound(time) sound((time) + 997 * shift)
#define main run_workload
#include WORKLOAD
#undef main

int main(int argc, char **argv) {
  shift = argc > 1 ? atoi(argv[1]) : 0;
  for (int i = 0; i < shift; i++)
    next_random();
  return run_workload();
}
