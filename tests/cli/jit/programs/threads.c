// Several threads run the same functions while those are compiled and promoted.
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 4, ROUNDS = 3000 };

static _Thread_local unsigned own = 5, zeroed;
static _Atomic unsigned rounds;
static pthread_barrier_t together;

#define STEP(name, next, factor)                                               \
  __attribute__((noinline)) unsigned name(unsigned value) {                    \
    for (unsigned i = value % 8; i > 0; i--)                                   \
      value = value * factor + own++;                                          \
    return next(value) + zeroed++;                                             \
  }

STEP(first, ~, 3)
STEP(second, first, 5)
STEP(third, second, 7)
STEP(fourth, third, 11)
STEP(fifth, fourth, 13)

static pthread_key_t key;

static void at_thread_end(void *result) { *(unsigned *)result += own; }

static void *work(void *result) {
  unsigned value = *(unsigned *)result;
  pthread_setspecific(key, result);
  pthread_barrier_wait(&together);
  for (int round = 0; round < ROUNDS; round++, rounds++)
    value = fifth(value);
  *(unsigned *)result = value + own + zeroed;
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  unsigned results[THREADS];
  zeroed++;
  pthread_key_create(&key, at_thread_end);
  pthread_barrier_init(&together, NULL, THREADS);
  for (int i = 0; i < THREADS; i++) {
    results[i] = i;
    pthread_create(&threads[i], NULL, work, &results[i]);
  }
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
    printf("%u\n", results[i]);
  }
  printf("%u %u %u\n", rounds, own, zeroed);
}
