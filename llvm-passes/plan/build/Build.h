// Turns a loop nest into a plan.

#ifndef CORTUNE_PLAN_BUILD_BUILD_H
#define CORTUNE_PLAN_BUILD_BUILD_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// Fills in the control flow and the memory accesses of \p P.
Verdict build(Plan &P);

/// Translates the body into the empty \p K.
Verdict buildKernel(Kernel &K, Nest &N, const Footprint &Memory);

} // namespace cortune::plan

#endif
