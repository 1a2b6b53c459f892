// Fails if one of its Thumb-2 branches spans two pages, as in erratum 657417 of
// the Cortex-A8. The four functions cover every way that a run of them can lie.

#include <stdint.h>

#define RUN_AFTER(NOPS)                                                        \
  __attribute__((noinline)) static int spans##NOPS(void) {                     \
    uintptr_t start;                                                           \
    __asm__ volatile(".rept " #NOPS "\nnop\n.endr\n"                           \
                     "mov %0, pc\nnop\n"                                       \
                     "b.w 2f\n"                                                \
                     ".rept 600\n1: add.w r0, r1, r2\nb.w 1b\n.endr\n"         \
                     "2:"                                                      \
                     : "=r"(start));                                           \
    return start % 8 == 6;                                                     \
  }

RUN_AFTER(0)
RUN_AFTER(1)
RUN_AFTER(2)
RUN_AFTER(3)

int main(void) { return spans0() + spans1() + spans2() + spans3(); }
