// Narrow data that an invariant has shifted, as a zero point does in a
// quantised network.

#ifndef CORTUNE_PLAN_IR_GRAPH_SHIFTED_H
#define CORTUNE_PLAN_IR_GRAPH_SHIFTED_H

#include "plan/ir/graph/Graph.h"

namespace cortune::plan {

struct Shifted {
  /// Congruent to \p N modulo 2^32. The offset is 0 unless \p N is `x + p`,
  /// `p + x` or `x - p`, for an invariant `p`.
  static Shifted of(Graph &G, Node *N);

  Node *Lanes;
  Node *Offset;
};

/// True if \p Term is a product with such a sum or difference.
bool isShiftedProduct(Node *Term);

} // namespace cortune::plan

#endif
