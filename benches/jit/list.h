/* Lists of numbers that are never changed, in a heap that is freed at once. */
#ifndef LIST_H
#define LIST_H

#include "workload.h"

typedef const struct Cell {
  int head;
  const struct Cell *tail;
} *List;

static struct Cell heap[1 << 16], *unused = heap;

static inline List cons(int head, List tail) {
  *unused = (struct Cell){head, tail};
  return unused++;
}

static inline List random_list(int length) {
  unused = heap;
  List list = NULL;
  while (length--)
    list = cons((int)(next_random() % 1000), list);
  return list;
}

static inline List append(List front, List back) {
  return front ? cons(front->head, append(front->tail, back)) : back;
}

static inline void hash_list(List list) {
  for (; list; list = list->tail)
    hash_bytes(&list->head, sizeof list->head);
}

#endif
