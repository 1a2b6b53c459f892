// Fits a linear model by the normal equations and by singular values.
#include "newmatap.h"
#include <cstdio>

#ifndef SEED
#define SEED 1
#endif

using namespace NEWMAT;

int main() {
  const int rows = 60, columns = 24;
  unsigned seed = SEED;
  for (int fit = 0; fit < 6; fit++) {
    Matrix data(rows, columns + 1);
    for (int i = 0; i < data.Storage(); i++)
      data.Store()[i] = ((seed = seed * 1664525 + 1013904223) >> 20) / 4096.0;
    Matrix x = data.Columns(1, columns), u, v;
    ColumnVector y = data.Column(columns + 1);
    ColumnVector first = (x.t() * x).i() * (x.t() * y);
    DiagonalMatrix values;
    SVD(x, values, u, v);
    ColumnVector second = v * (values.i() * (u.t() * y));
    std::printf("%.9f %.9f\n", first.SumSquare(), second.SumSquare());
  }
}
