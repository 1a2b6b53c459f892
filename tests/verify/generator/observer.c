/* Stands in for harness.c where what counts is how a loop works, not what it
 * computes. Runs each loop on values of as many bits as the argument says, and
 * prints how many bytes of its buffers AddressSanitizer was asked about. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 8, SLOT_WORDS = 1024, TRIPS = 203 };
enum access { READ, WRITE, ACCESSES };

static uint64_t slots[SLOTS][SLOT_WORDS], mask;
static int slots_used, checked_bytes[ACCESSES];
static char is_checked[ACCESSES][sizeof slots];

static uint64_t random_word(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1;
  return (state ^ state >> 32) & mask;
}

void *own_buffer(enum type type, const struct extent *extent) {
  return slots[slots_used++ % SLOTS];
}

void *shared_buffer(enum type type, const struct extent *extent) {
  return own_buffer(type, extent);
}

const void *scalar(enum type type) {
  static uint64_t value;
  value = random_word();
  return &value;
}

void record(enum type type, const void *value) {}

static void check(enum access access, uintptr_t address, size_t bytes) {
  size_t at = address - (uintptr_t)slots;
  for (; bytes-- && at < sizeof slots; at++) {
    checked_bytes[access] += !is_checked[access][at];
    is_checked[access][at] = 1;
  }
}

/* What -fsanitize-address-outline-instrumentation calls. */
#define CHECKS(bytes)                                                          \
  void __asan_load##bytes(uintptr_t at) { check(READ, at, bytes); }            \
  void __asan_store##bytes(uintptr_t at) { check(WRITE, at, bytes); }
CHECKS(1)
CHECKS(2)
CHECKS(4)
CHECKS(8)
CHECKS(16)
void __asan_loadN(uintptr_t at, size_t bytes) { check(READ, at, bytes); }
void __asan_storeN(uintptr_t at, size_t bytes) { check(WRITE, at, bytes); }
void __asan_init(void) {}
void __asan_version_mismatch_check_v8(void) {}

void *__asan_memset(void *to, int value, size_t bytes) {
  check(WRITE, (uintptr_t)to, bytes);
  return memset(to, value, bytes);
}

void *__asan_memmove(void *to, const void *from, size_t bytes) {
  check(READ, (uintptr_t)from, bytes);
  check(WRITE, (uintptr_t)to, bytes);
  return memmove(to, from, bytes);
}

void *__asan_memcpy(void *to, const void *from, size_t bytes) {
  return __asan_memmove(to, from, bytes);
}

int main(int argc, char **argv) {
  int bits = argc > 1 ? atoi(argv[1]) : 64;
  mask = bits < 64 ? (1ull << bits) - 1 : ~0ull;
  for (int word = 0; word < SLOTS * SLOT_WORDS; word++)
    slots[word / SLOT_WORDS][word % SLOT_WORDS] = random_word();
  for (const struct loop *loop = loops; loop->name; loop++) {
    slots_used = checked_bytes[READ] = checked_bytes[WRITE] = 0;
    memset(is_checked, 0, sizeof is_checked);
    loop->run(TRIPS, 0);
    printf("%s: %d bytes checked for reading, %d for writing\n", loop->name,
           checked_bytes[READ], checked_bytes[WRITE]);
  }
  return 0;
}
