// Searches that end after the given length, long before their bound.

#include "lengths.h"

#include <string.h>

LOOP int loop_line_end(const char *line) {
  const char *p = line;
  while (*p && *p != '\n')
    p++;
  return p - line;
}

LOOP int loop_match_length(const char *a, const char *b, int n) {
  int i = 0;
  while (i < n && a[i] == b[i])
    i++;
  return i;
}

LOOP int loop_compare(const char *a, const char *b) {
  while (*a && *a == *b)
    a++, b++;
  return *a - *b;
}

LOOP int loop_copy_line(char *out, const char *line) {
  int i = 0;
  for (; line[i] != '\n'; i++)
    out[i] = line[i];
  return i;
}

LOOP int loop_find_word(const int *words, int n, int wanted) {
  for (int i = 0; i < n; i++)
    if (words[i] == wanted)
      return i;
  return -1;
}

LOOP int loop_first_above(const uint16_t *levels, int n, unsigned limit) {
  int i = 0;
  while (i < n && levels[i] <= limit)
    i++;
  return i;
}

LOOP int loop_first_float_above(const float *levels, int n, float limit) {
  for (int i = 0; i < n; i++)
    if (levels[i] > limit)
      return i;
  return -1;
}

LOOP int loop_trim_zeros(const int *digits, int n) {
  while (n > 0 && digits[n - 1] == 0)
    n--;
  return n;
}

char text[ROOM], other[ROOM], copy[ROOM];
int words[ROOM], digits[ROOM];
uint16_t levels[ROOM];
float floats[ROOM];

static void prepare(void) {
  memset(text, 'a', ROOM);
  memset(other, 'a', ROOM);
}

static void mark(int at, int length, int value) {
  text[at + length] = value ? '\n' : 'a';
  words[at + length] = levels[at + length] = floats[at + length] = value;
  digits[at + LONGEST - 1 - length] = value;
}

static uint32_t call_all(int at, int length) {
  mark(at, length, 7);
  const uint32_t sum =
      loop_line_end(text + at) +
      loop_match_length(text + at, other + 3, LONGEST + at) +
      loop_compare(text + at, other + 5) + loop_copy_line(copy, text + at) +
      loop_find_word(words + at, LONGEST + at, words[at + length]) +
      loop_first_above(levels + at, LONGEST + at, at % 7) +
      loop_first_float_above(floats + at, LONGEST + at, at % 7) +
      loop_trim_zeros(digits, at + LONGEST);
  mark(at, length, 0);
  return sum;
}
