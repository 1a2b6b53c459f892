/* Solves linear equations by Gaussian elimination with pivoting. */
#include "../../programs/workload.h"
#include <math.h>

enum { SIZE = 64 };
static double cells[SIZE][SIZE + 1], *rows[SIZE], solution[SIZE];

void solve(double *x, double **a, int size) {
  for (int column = 0; column < size; column++) {
    int pivot = column;
    for (int row = column + 1; row < size; row++)
      if (fabs(a[row][column]) > fabs(a[pivot][column]))
        pivot = row;
    double *top = a[pivot];
    a[pivot] = a[column];
    a[column] = top;
    for (int row = column + 1; row < size; row++) {
      double factor = a[row][column] / top[column];
      for (int k = column; k <= size; k++)
        a[row][k] -= factor * top[k];
    }
  }
  for (int row = size; row--;) {
    double rest = a[row][size];
    for (int k = row + 1; k < size; k++)
      rest -= a[row][k] * x[k];
    x[row] = rest / a[row][row];
  }
}

int main(void) {
  for (int row = 0; row < SIZE; row++) {
    rows[row] = cells[row];
    for (int k = 0; k <= SIZE; k++)
      cells[row][k] = next_random() * 0x1p-24 - 0.5;
  }
  solve(solution, rows, SIZE);
  hash_bytes(solution, sizeof solution);
  return print_hash();
}
