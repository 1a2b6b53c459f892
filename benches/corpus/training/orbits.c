/* Moves bodies under gravity, in double precision. */
#include "../../programs/workload.h"
#include <math.h>

enum { BODIES = 12, STEPS = 150 };
typedef struct {
  double place[3], speed[3], mass;
} Body;
static Body bodies[BODIES];

static void attract(Body *a, Body *b, double step) {
  double apart[3], square = 0.01;
  for (int k = 0; k < 3; k++) {
    apart[k] = a->place[k] - b->place[k];
    square += apart[k] * apart[k];
  }
  double pull = step / (square * sqrt(square));
  for (int k = 0; k < 3; k++) {
    a->speed[k] -= apart[k] * b->mass * pull;
    b->speed[k] += apart[k] * a->mass * pull;
  }
}

void advance(Body *all, int count, double step) {
  for (int i = 0; i < count; i++)
    for (int j = i + 1; j < count; j++)
      attract(&all[i], &all[j], step);
  for (int i = 0; i < count; i++)
    for (int k = 0; k < 3; k++)
      all[i].place[k] += step * all[i].speed[k];
}

int main(void) {
  for (int i = 0; i < BODIES; i++) {
    bodies[i].mass = 1 + i;
    for (int k = 0; k < 3; k++)
      bodies[i].place[k] = next_random() * 0x1p-20;
  }
  for (int step = 0; step < STEPS; step++)
    advance(bodies, BODIES, 0.01);
  hash_bytes(bodies, sizeof bodies);
  return print_hash();
}
