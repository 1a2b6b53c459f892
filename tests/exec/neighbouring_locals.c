/* Two floats that share a base register in a large frame stay two objects. */
#include <stdio.h>

__attribute__((noinline, weak)) void fill(float *a, float *b, char *spare) {
  *a = 1;
  *b = 2;
  spare[0] = 0;
}

__attribute__((noinline, weak)) float patched(int k, int m, float x, float y) {
  float a, b;
  char spare[2000];
  fill(&a, &b, spare);
  ((char *)&a)[3] = k * m * k * m * k;
  return (a * x + y) * x - b;
}

int main(void) { printf("%g\n", patched(65, 1, 1, 1)); }
