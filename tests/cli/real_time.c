// The loops of docs/real-time.md. The argument's letters ask for denormal data,
// flush-to-zero and rounding upwards.
#include <fenv.h>
#include <string.h>

enum { SAMPLES = 1024, CALLS = 20 };
float input[SAMPLES], output[SAMPLES];
float coefficients[5] = {.2f, .4f, .2f, -.5f, .25f};
volatile int count = SAMPLES;

__attribute__((noinline)) void biquad(float *restrict out, const float *in,
                                      const float *c, int n) {
  float z1 = 0, z2 = 0;
  for (int i = 0; i < n; i++) {
    float x = in[i], y = c[0] * x + z1;
    z1 = c[1] * x - c[3] * y + z2;
    z2 = c[2] * x - c[4] * y;
    out[i] = y;
  }
}

__attribute__((noinline)) void gain(float *samples, float factor, int n) {
  for (int i = 0; i < n; i++)
    samples[i] *= factor;
}

int main(int argc, char **argv) {
  for (int i = 0; i < SAMPLES; i++)
    input[i] = strchr(argv[1], 'd') ? 1e-39f : 1 + i % 7;
  if (strchr(argv[1], 'z'))
    __builtin_arm_set_fpscr(__builtin_arm_get_fpscr() | 1 << 24);
  if (strchr(argv[1], 'u'))
    fesetround(FE_UPWARD);
  for (int call = 0; call < CALLS; call++) {
    biquad(output, input, coefficients, count);
    gain(output, .5f, count);
  }
}
