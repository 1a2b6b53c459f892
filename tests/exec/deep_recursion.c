/* No level of a recursion keeps a guard's buffer: 20,000 would not fit the
 * stack. */
#include <stdio.h>

enum { DEPTH = 20000, LENGTH = 40 };

static float values[LENGTH], state[LENGTH];

__attribute__((noinline)) static float in_vectors(int depth, int n,
                                                  float gain) {
  if (depth == 0)
    return 0;
  for (int i = 0; i < n; i++)
    values[i] = values[i] * gain + 1;
  return in_vectors(depth - 1, n, gain) * 0.5f + values[0];
}

__attribute__((noinline)) static float in_scalars(int depth, int n,
                                                  float gain) {
  if (depth == 0)
    return 0;
  for (int i = 2; i < n; i++)
    state[i] = (state[i - 2] * gain + state[i / 2]) * gain * gain +
               state[i] * gain + 1;
  return in_scalars(depth - 1, n, gain) * 0.5f + state[5];
}

int main(void) {
  volatile int n = LENGTH;
  printf("%a\n", in_vectors(DEPTH, n, 0.25f));
  printf("%a\n", in_scalars(DEPTH, n, 0.25f));
}
