#ifndef CORTUNE_PLAN_TRANSFORM_JAM_H
#define CORTUNE_PLAN_TRANSFORM_JAM_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// Unrolls and jams the loop around the reduction that \p P would vectorise, so
/// that it sums several rows of a matrix at once. They share the loads of the
/// vector, and wait for their results together.
///
/// Returns the rows, or 0 if nothing changed. Otherwise \p P is out of date.
unsigned jamRows(Plan &P, const PassContext &Context);

/// Makes four updates of a row, or four rows of a transposition, share a pass.
/// Returns whether the function may have changed.
bool jamUpdates(const PassContext &Context);

/// False if a pragma says how \p L is to be unrolled.
bool mayBeJammed(const llvm::Loop *L);

} // namespace cortune::plan

#endif
