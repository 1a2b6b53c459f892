/* Matches patterns with * and ? against each line of a text. */
#include "../../programs/workload.h"

enum { SIZE = 8 << 10 };
static char text[SIZE + 1];

int matches(const char *pattern, const char *line) {
  for (; *pattern; pattern++, line++) {
    if (*pattern == '*') {
      for (; *line >= ' '; line++)
        if (matches(pattern + 1, line))
          return 1;
      return matches(pattern + 1, line);
    }
    if (*line < ' ' || (*pattern != '?' && *pattern != *line))
      return 0;
  }
  return *line < ' ';
}

int main(void) {
  static const char *const patterns[] = {"*ee*", "*t?a*s", "*k*v*", "e*",
                                         "* ?? *n"};
  make_text(text, SIZE);
  for (int i = 0; i < 5; i++) {
    int found = 0;
    for (const char *line = text; line; line = strchr(line, '\n'))
      found += matches(patterns[i], ++line);
    hash_bytes(&found, sizeof found);
  }
  return print_hash();
}
