// Finds the nearest neighbours of points in a cloud, as a scan matcher does.
#include "nanoflann.hpp"
#include <cstdio>

#ifndef SEED
#define SEED 1
#endif

struct Cloud {
  std::vector<std::array<float, 3>> points;
  size_t kdtree_get_point_count() const { return points.size(); }
  float kdtree_get_pt(size_t i, size_t axis) const { return points[i][axis]; }
  template <class Box> bool kdtree_get_bbox(Box &) const { return false; }
};

static std::array<float, 3> next_point() {
  static uint32_t seed = SEED;
  std::array<float, 3> point;
  for (float &value : point)
    value = ((seed = seed * 1664525 + 1013904223) >> 16) / 1024.0f;
  return point;
}

int main() {
  Cloud cloud;
  std::generate_n(std::back_inserter(cloud.points), 5000, next_point);
  using Metric = nanoflann::L2_Simple_Adaptor<float, Cloud>;
  nanoflann::KDTreeSingleIndexAdaptor<Metric, Cloud, 3> tree(3, cloud);
  uint32_t hash = 0, nearest[5];
  float distances[5];
  for (int query = 0; query < 2000; query++) {
    tree.knnSearch(next_point().data(), 5, nearest, distances);
    for (uint32_t index : nearest)
      hash = 31 * hash + index;
  }
  std::printf("%08x\n", hash);
}
