#ifndef CORTUNE_PLAN_IR_GRAPH_CORNERS_H
#define CORTUNE_PLAN_IR_GRAPH_CORNERS_H

#include "plan/ir/graph/Node.h"

namespace cortune::plan {

/// The range of \p Sum, tightened where its terms share a variable.
///
/// Interval arithmetic gives s * a + d * (255 - a) seventeen bits, because it
/// lets both weights be 255 at once. A polynomial that is linear in each of its
/// variables has its extremes where all of them have theirs, which shows that
/// sixteen bits are enough.
Interval rangeAtCorners(const Node &Sum);

} // namespace cortune::plan

#endif
