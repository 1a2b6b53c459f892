/* What the random programs lack: variable arguments, jumps out of calls, and
 * what clang makes of structures and of products. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

struct triple {
  long first, second, third;
};

struct mixed {
  double weight;
  int count;
};

static jmp_buf escape;
static volatile long seven = 7;

APART struct triple rotated(struct triple old) {
  return (struct triple){old.second, old.third, old.first};
}

APART struct mixed heavier(struct mixed old, float by) {
  return (struct mixed){old.weight * by + 0.1, old.count + 1};
}

APART double total(struct triple start, int count, ...) {
  va_list rest, again;
  va_start(rest, count);
  va_copy(again, rest);
  double sum = (double)(start.third + va_arg(again, long));
  while (count-- > 0) {
    sum += (double)va_arg(rest, long);
    sum = sum * 1.1 + va_arg(rest, double);
  }
  sum += (double)va_arg(rest, struct triple).second;
  va_end(again);
  va_end(rest);
  return sum;
}

APART unsigned long folded(unsigned long left, unsigned long right) {
  const unsigned __int128 product = (unsigned __int128)left * right;
  return (unsigned long)product ^ (unsigned long)(product >> 64);
}

APART unsigned long sum_below(unsigned long end) {
  unsigned long sum = 0;
  for (unsigned long each = 0; each < end; each++)
    sum += each;
  return sum;
}

APART void leave(long with) { longjmp(escape, (int)with); }

int main(void) {
  const struct triple triple = rotated((struct triple){seven, 8, 9});
  const struct mixed mixed = heavier((struct mixed){0.3, 2}, (float)seven);
  const unsigned long hash = folded(-seven, 0x9e3779b97f4a7c15);
  if (setjmp(escape) == 0)
    leave((long)sum_below(seven * 1000));
  printf("%a\n", total(triple, 9, 1L, .1, 2L, .2, 3L, .3, 4L, .4, 5L, .5, 6L,
                       .6, 7L, .7, 8L, .8, 9L, .9, triple));
  printf("%a %d %lx %lu %ld\n", fmod(mixed.weight, 0.7), mixed.count, hash,
         sum_below(seven), ldiv(triple.second, seven).rem);
  return 0;
}
