/* Joins sets at random, in a forest with path halving. */
#include "../../programs/workload.h"

enum { COUNT = 12000 };
typedef struct Member {
  struct Member *parent;
  int size;
} Member;
static Member members[COUNT];

static Member *root_of(Member *member) {
  while (member->parent != member)
    member = member->parent = member->parent->parent;
  return member;
}

int join(Member *a, Member *b) {
  a = root_of(a), b = root_of(b);
  if (a == b)
    return 0;
  Member *larger = a->size < b->size ? b : a, *smaller = larger == a ? b : a;
  smaller->parent = larger;
  larger->size += smaller->size;
  return 1;
}

int main(void) {
  for (int i = 0; i < COUNT; i++)
    members[i] = (Member){&members[i], 1};
  int sets = COUNT;
  for (int i = 0; i < COUNT; i++) {
    Member *first = &members[next_random() % COUNT];
    sets -= join(first, &members[next_random() % COUNT]);
  }
  hash_bytes(&sets, sizeof sets);
  return print_hash();
}
