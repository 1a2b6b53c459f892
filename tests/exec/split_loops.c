/* Giving a loop with several back edges one latch splits it in two, which the
 * passes that list its contents must survive. */
#include <stdio.h>
#include <string.h>

__attribute__((noinline)) unsigned scan(const float *x, const unsigned char *b,
                                        int n, float high, float low) {
  int state = 0, i = -1;
  unsigned sum = 0;
  float level = 0;
  for (;;)
    switch (state) {
    case 0:
      if (++i >= n)
        goto done;
      level = level * 0.5f + x[i];
      if (__builtin_fabsf(x[i]) > high) {
        level = level * 0.5f + x[i];
        state = 1;
      }
      break;
    case 1:
      if (++i >= n)
        goto done;
      sum += b[i];
      if (b[i] & 1) {
        level = level * 0.5f + x[i];
        state = 2;
      } else {
        state = 0;
      }
      break;
    case 2:
      if (++i >= n)
        goto done;
      sum ^= i;
      if (x[i] < low) {
        sum -= 3;
        state = 2;
      }
      break;
    }
done:;
  unsigned bits;
  memcpy(&bits, &level, 4);
  return sum * 7 + bits + state;
}

int main(void) {
  static float x[200];
  static unsigned char b[200];
  for (int i = 0; i < 200; i++)
    x[i] = (float)(i * 7 % 9 - 4) * 0.25f, b[i] = (unsigned char)(i * 37 >> 3);
  __typeof(scan) *volatile call = scan;
  for (int n = 0; n <= 200; n += 25)
    printf("%u\n", call(x, b, n, 0.5f, 0.25f));
}
