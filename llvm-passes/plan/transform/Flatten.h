// Makes one loop of a nest whose rows follow each other in memory.
//
//   for (y = 0; y < h; y++)
//     for (x = 0; x < w; x++)              for (i = 0; i < h * w; i++)
//       c[y * w + x] = -a[y * w + x];        c[i] = -a[i];
//
// Tests, guards and tails then come once, not in each row. Nothing changes its
// order, so that is right if:
//  1. the outer loop only runs the inner one, equally often in each row;
//  2. each value that the inner loop carries either counts, or goes on in the
//     next row;
//  3. counters serve only the exits, and addresses that go on in the next row;
//  4. every iteration makes such an access. Their number then fits 32 bits.

#ifndef CORTUNE_PLAN_TRANSFORM_FLATTEN_H
#define CORTUNE_PLAN_TRANSFORM_FLATTEN_H

#include "support/PassContext.h"

namespace cortune::plan {

/// Returns whether it changed the canonical nest \p Rows. No analysis is valid
/// then.
bool flatten(llvm::Loop &Rows, const PassContext &Context);

} // namespace cortune::plan

#endif
