// Lets balls and boxes fall into a funnel and hashes where they end up.
#include "chipmunk/chipmunk.h"
#include "workload.h"

int main(void) {
  enum { BODIES = 40 };
  cpSpace *space = cpSpaceNew();
  cpSpaceSetGravity(space, cpv(0, -300));
  cpBody *ground = cpSpaceGetStaticBody(space), *bodies[BODIES];
  for (int side = -1; side <= 1; side += 2) {
    cpShape *wall = cpSegmentShapeNew(ground, cpvzero, cpv(200 * side, 100), 2);
    cpShapeSetFriction(cpSpaceAddShape(space, wall), 0.5);
  }
  for (int i = 0; i < BODIES; i++) {
    cpBody *body = bodies[i] = cpSpaceAddBody(space, cpBodyNew(1, 20));
    cpBodySetPosition(body, cpv(i % 8 * 12 - 44 + i / 8, 35 + i / 8 * 12));
    cpShape *shape = i % 3 ? cpCircleShapeNew(body, 5, cpvzero)
                           : cpBoxShapeNew(body, 10, 10, 0);
    cpShapeSetFriction(cpSpaceAddShape(space, shape), 0.7);
  }
  for (int step = 0; step < 80; step++)
    cpSpaceStep(space, 1.0 / 60);
  for (int i = 0; i < BODIES; i++) {
    cpVect position = cpBodyGetPosition(bodies[i]);
    hash_bytes(&position, sizeof position);
  }
  return print_hash();
}
