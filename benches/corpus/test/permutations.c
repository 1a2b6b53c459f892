/* Visits all permutations recursively, and counts their descents. */
#include "../../programs/workload.h"

enum { LONGEST = 8 };
static int items[LONGEST], with_descents[LONGEST];

static void exchange(int a, int b) {
  int moved = items[a];
  items[a] = items[b];
  items[b] = moved;
}

void permute(int fixed, int size) {
  if (fixed == size) {
    int descents = 0;
    for (int i = 1; i < size; i++)
      descents += items[i - 1] > items[i];
    with_descents[descents]++;
    return;
  }
  for (int i = fixed; i < size; i++) {
    exchange(fixed, i);
    permute(fixed + 1, size);
    exchange(fixed, i);
  }
}

int main(void) {
  for (int i = 0; i < LONGEST; i++)
    items[i] = (int)next_random();
  for (int size = 1; size < LONGEST; size++)
    permute(0, size);
  hash_bytes(with_descents, sizeof with_descents);
  return print_hash();
}
