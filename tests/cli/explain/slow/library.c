#include "library.h"
#include <stdio.h>

short samples[512];

__attribute__((noinline)) int power(const short *in, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum += product(in[i], in[i]);
  return sum;
}

int main(int count, char **words) {
  for (int round = 0; round < 60; round++)
    samples[round] = power(samples, 512 * count) % 50 + round;
  printf("%d\n", samples[59]);
}
