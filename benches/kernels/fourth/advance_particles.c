/* Moves and ages particles in place, under gravity and drag. */
#include "bench.h"

typedef struct {
  float x, y, z;
} Vector;

typedef struct {
  Vector position;
  float age;
  Vector velocity;
  float drag;
} Particle;

__attribute__((noinline)) void kernel(Particle *particles, int count,
                                      const Vector *gravity, float dt) {
  for (Particle *p = particles; p < particles + count; p++) {
    float keep = 1.0f - p->drag * dt;
    p->velocity.x = p->velocity.x * keep + gravity->x * dt;
    p->velocity.y = p->velocity.y * keep + gravity->y * dt;
    p->velocity.z = p->velocity.z * keep + gravity->z * dt;
    p->position.x += p->velocity.x * dt;
    p->position.y += p->velocity.y * dt;
    p->position.z += p->velocity.z * dt;
    p->age += dt;
  }
}

static Vector random_vector(void) {
  Vector v;
  v.x = random_float();
  v.y = random_float();
  v.z = random_float();
  return v;
}

int main(int argc, char **argv) {
  int count = bench_start(argc, argv) / 4;
  Particle *particles = RANDOM(Particle, count);
  for (int i = 0; i < count; i++) {
    particles[i].position = random_vector();
    particles[i].age = 1.0f + random_float();
    particles[i].velocity = random_vector();
    particles[i].drag = 1.0f + random_float();
  }
  Vector gravity = random_vector();
  gravity.y -= 9.81f;
  float dt = 1.0f / (float)opaque(60);
  while (bench_repeat())
    kernel(particles, count, &gravity, dt);
  CHECKSUM(particles, count);
  return bench_finish();
}
