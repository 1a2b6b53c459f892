/* Large structs as arguments, which are copied through a copy of sp. */
#include <stdio.h>

#define PASSED(name, length)                                                   \
  struct name {                                                                \
    double values[length];                                                     \
    int tag;                                                                   \
  };                                                                           \
  __attribute__((noinline)) struct name make_##name(int seed) {                \
    struct name made = {.tag = seed};                                          \
    for (int i = 0; i < length; i++)                                           \
      made.values[i] = seed * 3 + i;                                           \
    return made;                                                               \
  }                                                                            \
  __attribute__((noinline)) double take_##name(struct name a, struct name b,   \
                                               struct name c, int k) {         \
    return a.values[k] + b.values[length - 1 - k] * c.tag + a.tag;             \
  }                                                                            \
  __attribute__((noinline)) double pass_##name(const struct name *p, int k) {  \
    return take_##name(make_##name(k), make_##name(k + 1), *p, k) + p->tag;    \
  }

PASSED(three, 3)
PASSED(five, 5)
PASSED(seven, 7)
PASSED(eight, 8)

int main(void) {
  const struct three a = make_three(4);
  const struct five b = make_five(5);
  const struct seven c = make_seven(6);
  const struct eight d = make_eight(7);
  for (int k = 0; k < 3; k++)
    printf("%g %g %g %g\n", pass_three(&a, k), pass_five(&b, k),
           pass_seven(&c, k), pass_eight(&d, k));
}
