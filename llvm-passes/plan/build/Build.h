// Turns a loop nest into a plan.

#ifndef CORTUNE_PLAN_BUILD_BUILD_H
#define CORTUNE_PLAN_BUILD_BUILD_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// True for a loop that waits for each float sum, so that several rows at once
/// gain even lane by lane.
bool sumsInOrder(const llvm::Loop *L);

/// Fills in the control flow and the memory accesses of \p P. With \p MayRace,
/// old values may be written back where other threads could see it.
Verdict build(Plan &P, bool MayRace);

/// Translates the body into the empty \p K.
Verdict buildKernel(Kernel &K, Nest &N, const Footprint &Memory);

/// Translates the searched exits into the empty kernel of \p S.
Verdict buildSearch(Search &S, Nest &N, const Footprint &Memory);

} // namespace cortune::plan

#endif
