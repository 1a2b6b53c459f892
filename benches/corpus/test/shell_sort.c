/* Sorts the suffixes of a text by Shell's method. */
#include "../../programs/workload.h"

enum { SIZE = 2000 };
static char text[SIZE + 1];
static int starts[SIZE];

static int comes_after(const char *a, const char *b) {
  while (*a && *a == *b)
    a++, b++;
  return *a > *b;
}

void sort(int *order, int count) {
  for (int gap = count / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11)
    for (int i = gap; i < count; i++) {
      int moved = order[i], place = i;
      for (;
           place >= gap && comes_after(text + order[place - gap], text + moved);
           place -= gap)
        order[place] = order[place - gap];
      order[place] = moved;
    }
}

int main(void) {
  make_text(text, SIZE);
  for (int i = 0; i < SIZE; i++)
    starts[i] = i;
  sort(starts, SIZE);
  hash_bytes(starts, sizeof starts);
  return print_hash();
}
