/* Sorts records in a heap, through a comparison function. */
#include "../../programs/workload.h"

enum { COUNT = 2000 };
typedef struct {
  int key, serial;
} Record;
typedef int Order(const Record *, const Record *);
static Record records[COUNT];

static int by_key(const Record *a, const Record *b) {
  return a->key != b->key ? a->key - b->key : a->serial - b->serial;
}

void sift(Record *heap, int place, int count, Order *order) {
  Record moved = heap[place];
  for (int child; (child = 2 * place + 1) < count; place = child) {
    if (child + 1 < count && order(&heap[child], &heap[child + 1]) < 0)
      child++;
    if (order(&moved, &heap[child]) >= 0)
      break;
    heap[place] = heap[child];
  }
  heap[place] = moved;
}

void sort(Record *heap, int count, Order *order) {
  for (int place = count / 2; place--;)
    sift(heap, place, count, order);
  while (--count > 0) {
    Record largest = heap[0];
    heap[0] = heap[count];
    heap[count] = largest;
    sift(heap, 0, count, order);
  }
}

int main(void) {
  for (int i = 0; i < COUNT; i++)
    records[i] = (Record){(int)(next_random() >> 14), i};
  sort(records, COUNT, by_key);
  hash_bytes(records, sizeof records);
  return print_hash();
}
