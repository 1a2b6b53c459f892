/* What generated loops need; harness.c runs them. */
#ifndef HARNESS_H
#define HARNESS_H

#include <stddef.h>
#include <stdint.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Under -mno-unaligned-access, a program must say what may be misaligned. */
#ifdef __ARM_FEATURE_UNALIGNED
#define CAST __attribute__((may_alias))
#else
#define CAST __attribute__((may_alias, aligned(1)))
#endif

/* The generator's proofs that nothing overflows rest on these two. */
enum { MOST_TRIPS = 1300, MOST_INNER_TRIPS = 20 };

enum type { I8, U8, I16, U16, I32, U32, I64, U64, F32, F64 };

/* The elements that a loop touches: first..last, plus step * i for each i
 * below count, in each dimension. */
struct extent {
  int first, last;
  struct {
    int step, count;
  } dimensions[5];
};

/* These return a pointer to element 0 of fresh data, and check it after the
 * trial. */
void *own_buffer(enum type type, const struct extent *extent);
/* In some trials, all shared buffers of one type overlap. */
void *shared_buffer(enum type type, const struct extent *extent);
void use_global(enum type type, const struct extent *extent, void *array);

/* Points to a random value. */
const void *scalar(enum type type);
/* A number below the limit, whatever the trial's kind of data. */
int random_below(int limit);
/* Clears none, few, many or all of the elements, singly or in runs. */
void clear_some(enum type type, void *array, int count);
/* Makes a value part of the result. */
void record(enum type type, const void *value);

struct loop {
  const char *name;
  void (*run)(int n, int m);
  /* If set, the loop gets fewer trials, of at most this `n`, but in every float
   * mode and with sweeps. */
  int most_trips;
  /* C lets fminf and fmaxf return either of two zeros. */
  int zeros_are_alike;
};

/* Ends with a null name. */
extern const struct loop loops[];

#endif
