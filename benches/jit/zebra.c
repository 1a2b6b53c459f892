/* Finds who owns the zebra by backtracking, as often as the argument says. */
#include <stdio.h>
#include <stdlib.h>

enum { HOUSES = 5, MIDDLE = 2 };

/* Five things of each kind. No two of a kind share a house. */
// clang-format off
enum Thing {
  RED, GREEN, IVORY, YELLOW, BLUE,
  ENGLISH, SPANISH, UKRAINIAN, NORWEGIAN, JAPANESE,
  DOG, SNAILS, FOX, HORSE, ZEBRA,
  COFFEE, TEA, MILK, JUICE, WATER,
  CHESS, DARTS, GOLF, POLO, RUGBY,
  THINGS
};
// clang-format on

static const struct Clue {
  enum Thing one, other;
  enum { WITH, BESIDE, RIGHT_OF } relation;
} clues[] = {
    {ENGLISH, RED, WITH},   {SPANISH, DOG, WITH},     {COFFEE, GREEN, WITH},
    {UKRAINIAN, TEA, WITH}, {GREEN, IVORY, RIGHT_OF}, {CHESS, SNAILS, WITH},
    {DARTS, YELLOW, WITH},  {GOLF, FOX, BESIDE},      {DARTS, HORSE, BESIDE},
    {POLO, JUICE, WITH},    {JAPANESE, RUGBY, WITH},  {NORWEGIAN, BLUE, BESIDE},
};

static int house[THINGS], owner;

static int fits(enum Thing last) {
  if ((last == MILK && house[MILK] != MIDDLE) ||
      (last == NORWEGIAN && house[NORWEGIAN] != 0))
    return 0;
  for (size_t i = 0; i < sizeof clues / sizeof *clues; i++) {
    struct Clue clue = clues[i];
    if ((clue.one > clue.other ? clue.one : clue.other) != last)
      continue;
    int distance = house[clue.one] - house[clue.other];
    if ((clue.relation == BESIDE ? abs(distance) : distance) !=
        (clue.relation != WITH))
      return 0;
  }
  return 1;
}

static int solutions(enum Thing thing, unsigned taken) {
  if (thing == THINGS) {
    owner = house[ZEBRA];
    return 1;
  }
  if (thing % HOUSES == 0)
    taken = 0;
  int found = 0;
  for (int place = 0; place < HOUSES; place++) {
    house[thing] = place;
    if (!(taken >> place & 1) && fits(thing))
      found += solutions(thing + 1, taken | 1u << place);
  }
  return found;
}

int main(int count, char **arguments) {
  int found = 0;
  for (int round = atoi(arguments[1]); round > 0; round--)
    found += solutions(RED, 0);
  printf("%d %d\n", found, owner);
  return 0;
}
