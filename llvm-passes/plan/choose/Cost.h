// Prices a nest, and the vector code for it, with the estimator.

#ifndef CORTUNE_PLAN_CHOOSE_COST_H
#define CORTUNE_PLAN_CHOOSE_COST_H

#include "plan/emit/neon/Stage.h"
#include "target/Estimate.h"

namespace cortune::plan {

/// For one vector iteration.
Estimate costOf(const Stage &Emitted, const Nest &N, bool IsGuarded);

/// What the stores with a mask take for each iteration, if half of them happen.
double commitCycles(const Kernel &K, const Core &Cpu);

/// For one iteration of the loop as it is.
double scalarCycles(const Nest &N, const Outlook &Later);

} // namespace cortune::plan

#endif
