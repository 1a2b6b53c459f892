/* Moves a tower of as many discs as the argument says. */
#include <stdio.h>
#include <stdlib.h>

static struct Peg {
  int height, discs[64];
} pegs[3];

static long move(int discs, struct Peg *from, struct Peg *to, struct Peg *via) {
  if (discs == 0)
    return 0;
  long moves = move(discs - 1, from, via, to);
  to->discs[to->height++] = from->discs[--from->height];
  return moves + 1 + move(discs - 1, via, to, from);
}

int main(int count, char **arguments) {
  int discs = atoi(arguments[1]);
  for (int size = discs; size > 0; size--)
    pegs[0].discs[pegs[0].height++] = size;
  long moves = move(discs, &pegs[0], &pegs[1], &pegs[2]);
  printf("%ld %d\n", moves, pegs[1].discs[0]);
  return 0;
}
