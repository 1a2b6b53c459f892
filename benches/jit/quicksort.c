/* Sorts a list, as often as the argument says. */
#include "list.h"

static void partition(List list, int pivot, List *low, List *high) {
  if (!list)
    return;
  partition(list->tail, pivot, low, high);
  List *side = list->head < pivot ? low : high;
  *side = cons(list->head, *side);
}

static List sort(List list, List rest) {
  if (!list)
    return rest;
  List low = NULL, high = NULL;
  partition(list->tail, list->head, &low, &high);
  return sort(low, cons(list->head, sort(high, rest)));
}

int main(int count, char **arguments) {
  for (int round = atoi(arguments[1]); round > 0; round--)
    hash_list(sort(random_list(50), NULL));
  return print_hash();
}
