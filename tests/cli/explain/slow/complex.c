#include <complex.h>
#include <stdio.h>

enum { N = 256 };
struct Block { double complex *data; int size; };
double complex samples[N];

__attribute__((noinline)) void invert(struct Block *block, double complex by) {
  for (int i = 0; i < block->size; i++)
    block->data[i] = by / block->data[i];
}

int main(int count, char **words) {
  for (int i = 0; i < N; i++)
    samples[i] = i + 2 * I;
  for (int round = 0; round < 11; round++)
    invert(&(struct Block){samples, N * count}, count * I);
  printf("%.4f\n", creal(samples[7]));
}
