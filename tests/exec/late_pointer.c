/* A pointer that is null until the loop's own store sets it is not followed
 * before the loop. */
#include <stdio.h>

struct row {
  int length;
};

__attribute__((noinline)) static int fill(struct row **current,
                                          struct row **slots, struct row *fresh,
                                          char *was_set) {
  int i = 0, length;
  do {
    struct row *old = *current;
    slots[i] = fresh;
    length = (*current)->length;
    was_set[i] = old != 0;
  } while (++i < length);
  return i;
}

int main(void) {
  static struct row *slots[200];
  static char was_set[200];
  struct row fresh = {50};
  __typeof(fill) *volatile call = fill;
  printf("%d\n", call(&slots[0], slots, &fresh, was_set));
}
