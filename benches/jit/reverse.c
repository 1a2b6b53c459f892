/* Reverses a list in quadratic time, as often as the argument says. */
#include "list.h"

static List reverse(List list) {
  return list ? append(reverse(list->tail), cons(list->head, NULL)) : NULL;
}

int main(int count, char **arguments) {
  for (int round = atoi(arguments[1]); round > 0; round--)
    hash_list(reverse(random_list(30)));
  return print_hash();
}
