/* Counts the ways to place queens on a board, by backtracking. */
#include "../../programs/workload.h"

static int column_of[16];

static int is_safe(int row, int column) {
  for (int other = 0; other < row; other++) {
    int distance = abs(column_of[other] - column);
    if (distance == 0 || distance == row - other)
      return 0;
  }
  return 1;
}

int place(int row, int size) {
  if (row == size)
    return 1;
  int ways = 0;
  for (int column = 0; column < size; column++)
    if (is_safe(row, column)) {
      column_of[row] = column;
      ways += place(row + 1, size);
    }
  return ways;
}

int main(int argc, char **argv) {
  int ways = place(0, 7 + argc);
  hash_bytes(&ways, sizeof ways);
  return print_hash();
}
