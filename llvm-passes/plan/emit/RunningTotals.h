// Keeps a reduction in its lanes from one row of an image to the next.
//
//   for (y = 0; y < 16; y++)
//     for (x = 0; x < 16; x++)
//       sum += abs(a[y][x] - b[y][x]);
//
// Nothing reads `sum` between rows, so the lanes are added up only once, after
// the outer loop. Until then the scalar holds just what scalar code added.

#ifndef CORTUNE_PLAN_EMIT_RUNNINGTOTALS_H
#define CORTUNE_PLAN_EMIT_RUNNINGTOTALS_H

#include "plan/emit/neon/Carries.h"

namespace cortune::plan {

/// The outermost loop around the nest that only passes \p Total on, if any
/// does.
llvm::Loop *widestLoopSumming(const Reduction &Total, const Kernel &K,
                              const Nest &N);

/// Makes a stack slot for the lanes of \p Total, which is reset before
/// \p Around and folded into its result afterwards. The caller promotes it.
llvm::AllocaInst *keepAcross(const Reduction &Total, const Nest &N,
                             llvm::Loop &Around);

} // namespace cortune::plan

#endif
