// Threads run a chain of functions that are promoted under them.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { THREADS = 4, INPUTS = 4, ROUNDS = 4000 };

#define STEP(name, next)                                                       \
  __attribute__((noinline)) unsigned name(unsigned value) {                    \
    for (unsigned i = value % 16; i > 0; i--)                                  \
      value = value * (2 * __COUNTER__ + 3) + i;                               \
    return next(value) + 1;                                                    \
  }
#define CHAIN(name, next)                                                      \
  STEP(name##_c, next)                                                         \
  STEP(name##_b, name##_c) STEP(name##_a, name##_b) STEP(name, name##_a)

CHAIN(third, ~)
CHAIN(second, third)
CHAIN(first, second)

static void *work(void *result) {
  unsigned value = *(unsigned *)result;
  for (int round = 0; round < ROUNDS; round++) {
    for (int i = 0; i < INPUTS; i++)
      value = first(value + i);
    // Leaves the optimiser time, however busy the machine is.
    if (round % 16 == 0)
      usleep(1000);
  }
  *(unsigned *)result = value;
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  unsigned results[THREADS];
  for (int i = 0; i < THREADS; i++) {
    results[i] = i;
    pthread_create(&threads[i], NULL, work, &results[i]);
  }
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
    printf("%u\n", results[i]);
  }
}
