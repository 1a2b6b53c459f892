// Estimates position, speed and acceleration from noisy positions and speeds.
#include <Eigen/LU>
#include <cstdio>

#ifndef SEED
#define SEED 1
#endif

template <int Rows, int Columns>
using Matrix = Eigen::Matrix<float, Rows, Columns>;

int main() {
  Matrix<9, 9> motion = Matrix<9, 9>::Identity(), covariance = motion;
  motion.diagonal<3>().setConstant(0.01f);
  Matrix<6, 9> sensor = Matrix<6, 9>::Identity();
  Matrix<9, 1> truth = Matrix<9, 1>::LinSpaced(-1, 1);
  Matrix<9, 1> state = Matrix<9, 1>::Zero();
  unsigned seed = SEED;
  for (int step = 1; step <= 600; step++) {
    truth = motion * truth;
    Matrix<6, 1> reading = sensor * truth;
    for (float &value : reading)
      value += ((seed = seed * 1664525 + 1013904223) >> 24) / 256.0f - 0.5f;

    state = motion * state;
    covariance = motion * covariance * motion.transpose();
    covariance.diagonal().array() += 0.001f;
    Matrix<6, 9> seen = sensor * covariance;
    Matrix<6, 6> spread = seen.lazyProduct(sensor.transpose());
    spread.diagonal().array() += 0.1f;
    Matrix<9, 6> gain = (spread.inverse() * seen).transpose();
    state += gain * (reading - sensor * state);
    covariance -= gain * seen;
    covariance = (0.5f * (covariance + covariance.transpose())).eval();
    if (step % 100 == 0)
      std::printf("%.2f %.2f %.2f\n", state[0], state[4], state[8]);
  }
}
