/* State machines, entered in every state, on inputs of every short length. */
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))

APART int strip_comments(char *out, const char *in, int n, int *resume) {
  enum { CODE, SLASH, COMMENT, STAR } state = *resume;
  int length = 0;
  for (int i = 0; i < n; i++) {
    switch (state) {
    case CODE:
      if (in[i] == '/')
        state = SLASH;
      else
        out[length++] = in[i];
      break;
    case SLASH:
      state = in[i] == '*' ? COMMENT : CODE;
      break;
    case COMMENT:
      if (in[i] == '*')
        state = STAR;
      break;
    case STAR:
      if (in[i] == '"')
        return -i;
      state = in[i] == '/' ? CODE : in[i] == '*' ? STAR : COMMENT;
      break;
    }
  }
  *resume = state;
  return length;
}

APART int unquote(char *out, const char *in, int n, int *resume) {
  const char *start = out;
  _Bool quoted = *resume & 1;
  for (const char *end = in + n; in < end; in++) {
    if (quoted) {
      while (in + 1 < end && *in == '/')
        *out++ = *++in;
      if (*in == '"')
        quoted = 0;
    } else if (*in == '"') {
      *out++ = '<';
      quoted = 1;
    }
  }
  *resume = quoted;
  return out - start;
}

enum { LONGEST = 24 };

int main(void) {
  uint32_t hash = 1;
  for (int trial = 0; trial < 2000; trial++) {
    char in[LONGEST], out[LONGEST] = {0};
    int state = trial % 4;
    for (int i = 0; i < LONGEST; i++)
      in[i] = "/*\"a/*bc"[(hash = hash * 1664525 + 1013904223) >> 29];
    hash += strip_comments(out, in, trial % LONGEST, &state);
    hash += unquote(out, in, trial % LONGEST, &state) * 7 + state;
    for (int i = 0; i < LONGEST; i++)
      hash = hash * 31 + out[i];
  }
  printf("%08x\n", hash);
}
