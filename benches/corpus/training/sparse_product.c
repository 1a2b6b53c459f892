/* Multiplies a vector by a sparse matrix, again and again. */
#include "../../programs/workload.h"

enum { ROWS = 1000, LONGEST = 16, ROUNDS = 12 };
static int starts[ROWS + 1], columns[ROWS * LONGEST];
static float weights[ROWS * LONGEST], vectors[2][ROWS];

void multiply(float *out, const float *in, int rows) {
  for (int row = 0; row < rows; row++) {
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++)
      sum += weights[k] * in[columns[k]];
    out[row] = sum;
  }
}

int main(void) {
  for (int row = 0, used = 0; row < ROWS; row++) {
    for (int left = 1 + (next_random() >> 20); left--; used++) {
      columns[used] = next_random() % ROWS;
      weights[used] = next_random() * 0x1p-26f;
    }
    starts[row + 1] = used;
    vectors[0][row] = 1;
  }
  for (int round = 0; round < ROUNDS; round++)
    multiply(vectors[!(round & 1)], vectors[round & 1], ROWS);
  hash_bytes(vectors, sizeof vectors);
  return print_hash();
}
