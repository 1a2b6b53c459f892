#include "library.h"
#include <stdio.h>

short samples[512];
int length;

__attribute__((noinline)) int power(const short *in) {
  int sum = 0;
  for (int i = 0; i < length; i++)
    sum += product(in[i], in[i]);
  return sum;
}

int main(int count, char **words) {
  length = 512 * count;
  for (int round = 0; round < 60; round++)
    samples[round] = power(samples) % 50 + round;
  printf("%d\n", samples[59]);
}
