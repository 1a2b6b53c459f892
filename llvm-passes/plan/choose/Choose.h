// Decides whether and how to vectorise a loop.

#ifndef CORTUNE_PLAN_CHOOSE_CHOOSE_H
#define CORTUNE_PLAN_CHOOSE_CHOOSE_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// Fills in the body and the schedule of the built plan \p P.
Verdict choose(Plan &P, const Limits &Allowed);

/// What a run of the chosen plan \p P takes besides its iterations.
double setUpCycles(const Plan &P);

} // namespace cortune::plan

#endif
