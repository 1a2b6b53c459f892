/* Skips to the first quote, backslash or control character of a string. */
#include "bench.h"

__attribute__((noinline)) const char *kernel(const char *text) {
  const unsigned char *p = (const unsigned char *)text;
  while (*p >= 0x20 && *p != '"' && *p != '\\')
    p++;
  return (const char *)p;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  char *text = RANDOM(char, n + 1);
  for (int i = 0; i < n; i++)
    text[i] = (char)(random_between(0, 5) ? random_between('a', 'z') : ' ');
  text[n] = 0;
  if (n > 8)
    text[n - 3] = '"';
  uint32_t total = 0;
  while (bench_repeat())
    total += (uint32_t)(kernel(text) - text);
  CHECKSUM(&total, 1);
  return bench_finish();
}
