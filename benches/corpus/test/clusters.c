/* Groups points around centres by k-means. */
#include "../../programs/workload.h"

enum { POINTS = 400, AXES = 4, CENTRES = 8, ROUNDS = 8 };
static float points[POINTS][AXES], centres[CENTRES][AXES];

int nearest(const float *point, int count) {
  int best = 0;
  float least = 1e30f;
  for (int centre = 0; centre < count; centre++) {
    float square = 0;
    for (int k = 0; k < AXES; k++)
      square +=
          (point[k] - centres[centre][k]) * (point[k] - centres[centre][k]);
    if (square < least)
      least = square, best = centre;
  }
  return best;
}

static void move_centres(void) {
  float sums[CENTRES][AXES] = {{0}};
  int members[CENTRES] = {0};
  for (int i = 0; i < POINTS; i++) {
    int centre = nearest(points[i], CENTRES);
    members[centre]++;
    for (int k = 0; k < AXES; k++)
      sums[centre][k] += points[i][k];
  }
  for (int centre = 0; centre < CENTRES; centre++)
    for (int k = 0; k < AXES && members[centre]; k++)
      centres[centre][k] = sums[centre][k] / members[centre];
}

int main(void) {
  for (int i = 0; i < POINTS; i++)
    for (int k = 0; k < AXES; k++)
      points[i][k] = next_random() * 0x1p-20f;
  memcpy(centres, points, sizeof centres);
  for (int round = 0; round < ROUNDS; round++)
    move_centres();
  hash_bytes(centres, sizeof centres);
  return print_hash();
}
