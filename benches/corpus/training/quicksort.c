/* Sorts integers by quicksort, with insertion for short ranges. */
#include "../../programs/workload.h"

enum { COUNT = 6000, SHORT = 12 };
static int values[COUNT];

static void insert_all(int *first, int count) {
  for (int i = 1; i < count; i++) {
    int value = first[i], place = i;
    for (; place > 0 && first[place - 1] > value; place--)
      first[place] = first[place - 1];
    first[place] = value;
  }
}

void sort(int *first, int count) {
  while (count > SHORT) {
    int pivot = first[count / 2], low = 0, high = count - 1;
    while (low <= high) {
      while (first[low] < pivot)
        low++;
      while (first[high] > pivot)
        high--;
      if (low <= high) {
        int moved = first[low];
        first[low++] = first[high];
        first[high--] = moved;
      }
    }
    sort(first, high + 1);
    first += low;
    count -= low;
  }
  insert_all(first, count);
}

int main(void) {
  for (int i = 0; i < COUNT; i++)
    values[i] = (int)next_random();
  sort(values, COUNT);
  hash_bytes(values, sizeof values);
  return print_hash();
}
