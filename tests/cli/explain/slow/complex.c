#include <complex.h>
#include <stdio.h>

enum { N = 256 };
struct Block { float complex *data; int size; };
float complex samples[N];

__attribute__((noinline)) void rotate(struct Block *block, float complex by) {
  for (int i = 0; i < block->size; i++)
    block->data[i] = block->data[i] * by;
}

int main(int count, char **words) {
  for (int i = 0; i < N; i++)
    samples[i] = i + 2 * I;
  for (int round = 0; round < 41; round++)
    rotate(&(struct Block){samples, N * count}, count * I);
  printf("%g\n", crealf(samples[7]));
}
