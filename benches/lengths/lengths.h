// Each program calls its functions `loop_NAME` at random places, on lengths
// from a half to one and a half times its argument.

#ifndef CORTUNE_BENCHES_LENGTHS_H
#define CORTUNE_BENCHES_LENGTHS_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define LOOP __attribute__((noinline))

enum { CALLS = 2000, PLACES = 500, LONGEST = 1000, ROOM = 2048 };

static uint32_t random_below(uint32_t limit) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return (state >> 12) % limit;
}

static void prepare(void);
static uint32_t call_all(int at, int length);

int main(int argc, char **argv) {
  const int mean = argc > 1 ? atoi(argv[1]) : 0;
  uint32_t sum = 0;
  prepare();
  for (int call = 0; call < CALLS; call++) {
    const int at = random_below(PLACES);
    sum = 31 * sum + call_all(at, mean / 2 + random_below(mean + 1));
  }
  printf("%u\n", sum);
}

#endif
