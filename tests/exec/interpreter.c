/* An interpreter with computed gotos, and more operations than LLVM threads. */
#include <stdio.h>

#define FOUR(each, n) each(n##0) each(n##1) each(n##2) each(n##3)
#define ALL(each)                                                              \
  FOUR(each, 1) FOUR(each, 2) FOUR(each, 3) FOUR(each, 4) FOUR(each, 5)
#define LABEL(n) &&operation##n,
#define OPERATION(n)                                                           \
  operation##n : if (top & 1) below += top >> n % 7;                           \
  top = top * n ^ below;                                                       \
  goto *labels[*code++];

enum { OPERATIONS = 20, LENGTH = 500 };

__attribute__((noinline)) unsigned interpret(const unsigned char *code,
                                             unsigned top) {
  static const void *const labels[] = {ALL(LABEL) && stop};
  unsigned below = 1;
  goto *labels[*code++];
  ALL(OPERATION)
stop:
  return top + below;
}

int main(void) {
  unsigned char code[LENGTH + 1] = {[LENGTH] = OPERATIONS};
  for (unsigned i = 0; i < LENGTH; i++)
    code[i] = (i * 0x9e3779b1u >> 16) % OPERATIONS;
  for (int start = LENGTH; start >= 0; start -= 100)
    printf("%08x\n", interpret(code + start, start));
}
