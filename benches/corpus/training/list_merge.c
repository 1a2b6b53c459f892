/* Sorts a linked list by merging. */
#include "../../programs/workload.h"

enum { COUNT = 4000 };
typedef struct Link {
  struct Link *next;
  uint32_t key;
} Link;
static Link links[COUNT];

static Link *merge(Link *a, Link *b) {
  Link *head, **tail = &head;
  while (a && b) {
    Link **smaller = a->key <= b->key ? &a : &b;
    *tail = *smaller;
    tail = &(*smaller)->next;
    *smaller = *tail;
  }
  *tail = a ? a : b;
  return head;
}

Link *sort(Link *list, int count) {
  if (count < 2)
    return list;
  Link *middle = list;
  for (int i = 1; i < count / 2; i++)
    middle = middle->next;
  Link *rest = middle->next;
  middle->next = NULL;
  return merge(sort(list, count / 2), sort(rest, count - count / 2));
}

int main(void) {
  for (int i = 0; i < COUNT; i++)
    links[i] = (Link){i + 1 < COUNT ? &links[i + 1] : NULL, next_random()};
  for (Link *link = sort(links, COUNT); link; link = link->next)
    hash_bytes(&link->key, sizeof link->key);
  return print_hash();
}
