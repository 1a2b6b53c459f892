/* Multiplies the 4x4 pose of each joint by its inverse bind matrix. */
#include "bench.h"

struct Column {
  float x, y, z, w;

  Column operator*(float s) const { return {x * s, y * s, z * s, w * s}; }
  Column operator+(const Column &o) const {
    return {x + o.x, y + o.y, z + o.z, w + o.w};
  }
};

struct Matrix {
  Column c[4];

  Column operator*(const Column &v) const {
    return c[0] * v.x + c[1] * v.y + c[2] * v.z + c[3] * v.w;
  }
  Matrix operator*(const Matrix &o) const {
    return {{*this * o.c[0], *this * o.c[1], *this * o.c[2], *this * o.c[3]}};
  }
};

__attribute__((noinline)) void kernel(Matrix *skin, const Matrix *pose,
                                      const Matrix *inverse_bind, int joints) {
  for (int j = 0; j < joints; ++j)
    skin[j] = pose[j] * inverse_bind[j];
}

static Matrix *random_matrices(int count) {
  Matrix *matrices = RANDOM(Matrix, count);
  for (int j = 0; j < count; j++)
    for (Column &column : matrices[j].c)
      column = {random_float(), random_float(), random_float(), random_float()};
  return matrices;
}

int main(int argc, char **argv) {
  int joints = bench_start(argc, argv) / 16;
  Matrix *pose = random_matrices(joints);
  Matrix *inverse_bind = random_matrices(joints);
  Matrix *skin = random_matrices(joints);
  while (bench_repeat())
    kernel(skin, pose, inverse_bind, joints);
  CHECKSUM(skin, joints);
  return bench_finish();
}
