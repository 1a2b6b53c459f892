// Decides whether and how to vectorise a loop.

#ifndef CORTUNE_PLAN_CHOOSE_CHOOSE_H
#define CORTUNE_PLAN_CHOOSE_CHOOSE_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// Fills in the body and the schedule of the built plan \p P.
Verdict choose(Plan &P, const Limits &Allowed);

} // namespace cortune::plan

#endif
