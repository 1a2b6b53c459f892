/* Joins lists, as often as the argument says. */
#include "list.h"

int main(int count, char **arguments) {
  for (int round = atoi(arguments[1]); round > 0; round--) {
    List front = random_list(30), whole = NULL;
    for (int i = 0; i < 20; i++)
      whole = append(front, whole);
    hash_list(whole);
  }
  return print_hash();
}
