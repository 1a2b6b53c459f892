// Every way to reach a function, and to leave one.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

struct Wide {
  long words[5];
  double real;
};

APART double sum(int count, ...) {
  va_list list;
  va_start(list, count);
  double total = 0;
  while (count-- > 0) {
    total += va_arg(list, int);
    total += va_arg(list, double);
  }
  va_end(list);
  return total;
}

APART struct Wide widen(struct Wide wide, signed char step, float scale) {
  wide.words[4] += step;
  wide.real += scale;
  return wide;
}

static int compare(const void *left, const void *right) {
  return *(const int *)left - *(const int *)right;
}

APART void *own_address(void) { return (void *)own_address; }
void *(*volatile stored)(void) = own_address;
int (*volatile from_library)(const char *) = puts;

static jmp_buf escape;

APART void dive(int depth) {
  if (depth == 0)
    longjmp(escape, 7);
  dive(depth - 1);
  puts("not reached");
}

APART int by_table(const char *code) {
  static const void *const labels[] = {&&stop, &&add, &&twice};
  int value = 0;
  goto *labels[*code++ - '0'];
add:
  value += 3;
  goto *labels[*code++ - '0'];
twice:
  value *= 2;
  goto *labels[*code++ - '0'];
stop:
  return value;
}

APART int by_difference(const char *code) {
  static const int offsets[] = {0, &&add - &&stop, &&twice - &&stop};
  int value = 1;
next:
  goto *(&&stop + offsets[*code++ - '0']);
add:
  value += 5;
  goto next;
twice:
  value *= 2;
  goto next;
stop:
  return value;
}

APART unsigned deep(unsigned depth) {
  return depth == 0 ? 1 : (deep(depth - 1) ^ depth) * 3;
}

int is_odd(unsigned number);
APART int is_even(unsigned number) {
  if (number == 0)
    return 1;
  __attribute__((musttail)) return is_odd(number - 1);
}
APART int is_odd(unsigned number) {
  if (number == 0)
    return 0;
  __attribute__((musttail)) return is_even(number - 1);
}

int main(int count, char **arguments) {
  struct Wide wide = {{1, 2, 3, 4, 5}, 0.5};
  int numbers[40], equal = 0, interpreted = 0;
  double total = 0;
  for (int i = 0; i < 40; i++) {
    total += sum(5, i, 0.5, 2, 1.5, 3, 2.5, 4, 3.5, 5, i * 0.25);
    wide = widen(wide, -i, 0.25f);
    numbers[i] = i * 17 % 41;
    equal += stored() == (void *)own_address && own_address() == (void *)stored;
    interpreted += by_table(&"1212211210"[i % 9]);
    interpreted += by_difference(&"2112122110"[i % 9]);
  }
  qsort(numbers, 40, sizeof *numbers, compare);
  printf("%g %ld %g %d\n", total, wide.words[4], wide.real, numbers[23]);
  printf("%d %d %d\n", equal, from_library == puts, interpreted);

  volatile int jumps = 0;
  while (jumps < 30)
    if (setjmp(escape) == 0)
      dive(jumps);
    else
      jumps++;
  printf("%d %u %d\n", jumps, deep(50000 + count), is_even(20000001 + count));
}
