// A filter gets a signal or, with an argument, the silence after one.
#include <stdio.h>

enum { N = 256 };
float signal[N], silence[N], out[N], state[2];

__attribute__((noinline)) void biquad(const float *in, int n) {
  float first = state[0], second = state[1];
  for (int i = 0; i < n; i++) {
    float y = 0.02f * in[i] + first;
    first = 0.04f * in[i] + second + 1.561f * y;
    second = 0.02f * in[i] - 0.641f * y;
    out[i] = y;
  }
  state[0] = first, state[1] = second;
}

int main(int count, char **words) {
  for (int i = 0; i < N; i++)
    signal[i] = (i * 37 % 101 - 50) / 64.0f;
  for (int round = 0; round < 60; round++)
    biquad(count > 1 && round ? silence : signal, N - (count > 2));
  printf("%g\n", out[N - 1]);
}
