/* Takeuchi's function of 3n, 2n and n. */
#include <stdio.h>
#include <stdlib.h>

static int tak(int x, int y, int z) {
  if (y >= x)
    return z;
  return tak(tak(x - 1, y, z), tak(y - 1, z, x), tak(z - 1, x, y));
}

int main(int count, char **arguments) {
  int n = atoi(arguments[1]);
  printf("%d\n", tak(3 * n, 2 * n, n));
  return 0;
}
