/* Counts words in a text by Knuth, Morris and Pratt's method. */
#include "../../programs/workload.h"

enum { SIZE = 12 << 10, LONGEST = 16 };
static char text[SIZE];

int occurrences(const char *word, int length, const char *haystack, int size) {
  int border[LONGEST + 1] = {-1}, found = 0;
  for (int i = 0, k = -1; i < length; border[++i] = ++k)
    while (k >= 0 && word[k] != word[i])
      k = border[k];
  for (int i = 0, k = 0; i < size; i++) {
    while (k >= 0 && word[k] != haystack[i])
      k = border[k];
    if (++k == length) {
      found++;
      k = border[k];
    }
  }
  return found;
}

int main(void) {
  make_text(text, SIZE);
  for (int length = 2; length < 8; length++) {
    int found = occurrences(text + 100 * length, length, text, SIZE);
    hash_bytes(&found, sizeof found);
  }
  return print_hash();
}
