// Plans bounded forces that stop a chain of masses, again after every step.
#include "osqp.h"
#include "workload.h"

enum { MASSES = 3, STATES = 2 * MASSES, STAGE = STATES + MASSES, STAGES = 12 };
enum { N = STAGE * STAGES, DYNAMICS = STATES * STAGES, M = DYNAMICS + N };

static void put(csc *matrix, int row, int column, double value) {
  int entry = matrix->nz++;
  matrix->i[entry] = row, matrix->p[entry] = column, matrix->x[entry] = value;
}

int main(void) {
  static double q[N], low[M], high[M];
  csc *p = csc_spalloc(N, N, N, 1, 1), *a = csc_spalloc(M, N, 6 * N, 1, 1);
  for (int i = 0; i < N; i++) {
    int part = i % STAGE, row = i / STAGE * STATES + part, before = i - STAGE;
    put(p, i, i, part < STATES ? 1 : 0.1);
    put(a, DYNAMICS + i, i, 1);
    low[DYNAMICS + i] = -(high[DYNAMICS + i] = part < STATES ? 10 : 0.5);
    if (part < STATES)
      put(a, row, i, 1);
    if (part >= STATES || before < 0)
      continue;
    put(a, row, before, -1);
    put(a, row, before + MASSES, -0.1);
    for (int mass = 0; part >= MASSES && mass < MASSES; mass++)
      put(a, row, before - part + mass, mass == part - MASSES ? 0.2 : -0.05);
  }
  OSQPData data = {
      N, M, triplet_to_csc(p, NULL), triplet_to_csc(a, NULL), q, low, high};
  OSQPSettings settings;
  OSQPWorkspace *work;
  osqp_set_default_settings(&settings);
  REQUIRE(!osqp_setup(&work, &data, &settings));
  for (int step = 0; step < 16; step++) {
    for (int i = 0; i < STATES; i++)
      low[i] = high[i] = step ? work->solution->x[STAGE + i] : i % 3 - 0.5;
    REQUIRE(!osqp_update_bounds(work, low, high) && !osqp_solve(work));
    REQUIRE(work->info->status_val == OSQP_SOLVED);
    hash_bytes(work->solution->x, N * sizeof(double));
  }
  return print_hash();
}
