/* Interpreters on a switch: with holes, a default, negative and wide codes. */
#include <stdio.h>

#define FOUR(each, n) each(n##0) each(n##1) each(n##2) each(n##4)
#define ALL(each)                                                              \
  FOUR(each, 1) FOUR(each, 2) FOUR(each, 3) FOUR(each, 4) FOUR(each, 5)
#define OPERATION(n)                                                           \
  case n + FIRST:                                                              \
    stack[n % 3] += top >> n % 7;                                              \
    top = top * n ^ stack[n % 4];                                              \
    if (n % 4 != 0)                                                            \
      break;
#define INTERPRETER(name, type, first)                                         \
  __attribute__((noinline)) unsigned name(const type *code, unsigned *stack) { \
    enum { FIRST = first };                                                    \
    for (unsigned top = 1;;)                                                   \
      switch (*code++) {                                                       \
        ALL(OPERATION)                                                         \
      default:                                                                 \
        top++;                                                                 \
        break;                                                                 \
      case FIRST + 9:                                                          \
        return top;                                                            \
      }                                                                        \
  }                                                                            \
  void try_##name(void) {                                                      \
    type code[LENGTH + 1] = {[LENGTH] = first + 9};                            \
    unsigned stack[4] = {0};                                                   \
    for (int i = 0; i < LENGTH; i++)                                           \
      code[i] = i % 9 ? first + 10 + i * 37 % 50 : (i - 250) * 0x1000003LL;    \
    for (int start = LENGTH; start >= 0; start -= 100)                         \
      printf("%08x\n", name(code + start, stack));                             \
  }

enum { LENGTH = 500 };

INTERPRETER(bytes, unsigned char, 0)
INTERPRETER(signed_bytes, signed char, -30)
INTERPRETER(words, int, 1000)
INTERPRETER(long_words, long long, -30)

int main(void) {
  try_bytes();
  try_signed_bytes();
  try_words();
  try_long_words();
}
