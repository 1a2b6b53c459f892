/* Spreads heat over a plate by Jacobi's iteration. */
#include "../../programs/workload.h"

enum { SIDE = 50, STEPS = 24 };
static double plates[2][SIDE * SIDE];

void relax(double *out, const double *in, int side) {
  for (int y = 1; y < side - 1; y++)
    for (int x = 1; x < side - 1; x++) {
      int here = y * side + x;
      out[here] = 0.25 * (in[here - 1] + in[here + 1] + in[here - side] +
                          in[here + side]);
    }
}

int main(int argc, char **argv) {
  for (int i = 0; i < SIDE * SIDE; i++)
    plates[0][i] = plates[1][i] = next_random() * 0x1p-16;
  for (int step = 0; step < STEPS; step++)
    relax(plates[!(step & 1)], plates[step & 1], SIDE + 1 - argc);
  hash_bytes(plates, sizeof plates);
  return print_hash();
}
