#ifndef CORTUNE_VECTORIZE_CORNERS_H
#define CORTUNE_VECTORIZE_CORNERS_H

#include "ir/vectorize/graph/Node.h"

namespace cortune::vectorize {

/// The range of \p Sum, tightened where its terms share a variable.
///
/// Interval arithmetic gives s * a + d * (255 - a) seventeen bits, because it
/// lets both weights be 255 at once. A polynomial that is linear in each of its
/// variables has its extremes where all of them have theirs, which shows that
/// sixteen bits are enough.
Interval rangeAtCorners(const Node &Sum);

} // namespace cortune::vectorize

#endif
