/* Accesses to one word that alias analysis takes for different ones. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

/* The top of the loop is copied into the end of each handler. */
APART unsigned interpret(const unsigned char *code, unsigned *stack,
                         unsigned k) {
  static const void *const handlers[] = {&&push, &&swap, &&pop, &&end};
  unsigned top = 1, sum = 2;
  for (;;) {
    sum += stack[0] * k;
    sum += stack[1] * k;
    goto *handlers[*code++];
  push:
    stack[1] = sum * sum * k;
    stack++;
    continue;
  swap:
    stack[1] += top;
    top = stack[-1];
    stack[0] = k;
    stack++;
    continue;
  pop:
    sum ^= stack[1];
    stack[1] += top;
    stack--;
    continue;
  end:
    return sum + top;
  }
}

/* Each store gives allocated memory a new type. */
APART float retype(const float *in, int *out, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) {
    sum += in[i] * in[i];
    out[i] = i;
  }
  return sum;
}

int main(void) {
  const unsigned char code[] = {0, 0, 1, 2, 0, 1, 1, 2, 2, 0, 1, 3};
  unsigned stack[40];
  for (unsigned i = 0; i < 40; i++)
    stack[i] = i * 2654435761u;
  printf("%x\n", interpret(code, stack + 20, 5));
  for (int n = 0; n < 40; n++) {
    float *data = malloc(40 * sizeof *data);
    for (int i = 0; i < n; i++)
      data[i] = i + 0.5f;
    printf("%a\n", retype(data, (int *)data, n));
    free(data);
  }
}
