// Each argument runs code of a shape that one rule of promotion is about.
#include <stdio.h>

#define APART __attribute__((noinline))
#define FOUR(step) step step step step

volatile unsigned state = 1, rounds = 1000;

APART void one_loop(void) {
  for (unsigned i = 0; i < rounds; i++)
    state = state * 3 + i;
}

APART void dispatch(void) {
  static const void *const labels[] = {&&add, &&shift, &&test, &&stop};
  static volatile char code[] = {0, 1, 0, 2, 3};
  unsigned next = 0, done = 0;
  goto *labels[code[next++]];
add:
  state += done;
  goto *labels[code[next++]];
shift:
  state ^= state << 3;
  goto *labels[code[next++]];
test:
  next = ++done < rounds ? 0 : next;
  goto *labels[code[next++]];
stop:;
}

APART unsigned rarely(unsigned value) {
  if (value == 900) {
    FOUR(FOUR(value = value * state + 1; state = value >> 3;))
  }
  return value + state;
}

APART void cold(void) {
  for (unsigned i = 0; i < rounds; i++)
    state += rarely(i);
}

void small(void) { state = state * 5 + 1; }
APART void caller(void) { FOUR(FOUR(small();)) }

int main(int count, char **arguments) {
  switch (arguments[1][0]) {
  case 'l':
    one_loop();
    break;
  case 'd':
    dispatch();
    break;
  case 'c':
    cold();
    break;
  default:
    FOUR(FOUR(caller();))
  }
  printf("%u\n", state);
}
