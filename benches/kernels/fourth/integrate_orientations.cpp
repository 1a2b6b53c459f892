/* Turns the quaternion of each body by its spin and renormalises it. */
#include "bench.h"

#include <cmath>
#include <vector>

struct Quaternion {
  float x, y, z, w;
};

static Quaternion operator*(const Quaternion &a, const Quaternion &b) {
  return {a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
          a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
          a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w,
          a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z};
}

struct Body {
  Quaternion orientation, spin;
};

__attribute__((noinline)) void kernel(std::vector<Body> &bodies) {
  for (Body &body : bodies) {
    Quaternion q = body.spin * body.orientation;
    float scale =
        1.0f / std::sqrt(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w);
    body.orientation = {q.x * scale, q.y * scale, q.z * scale, q.w * scale};
  }
}

static Quaternion random_turn(float size) {
  return {size * random_float(), size * random_float(), size * random_float(),
          1.0f};
}

int main(int argc, char **argv) {
  std::vector<Body> bodies(bench_start(argc, argv) / 4);
  for (Body &body : bodies)
    body = {random_turn(1.0f), random_turn(0.03125f)};
  while (bench_repeat())
    kernel(bodies);
  CHECKSUM(bodies.data(), bodies.size());
  return bench_finish();
}
