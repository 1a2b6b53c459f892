// Shows a plan, for those who work on the optimiser.

#ifndef CORTUNE_PLAN_IR_PRINT_H
#define CORTUNE_PLAN_IR_PRINT_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// Under `-cortune-print-plans`, writes all of the chosen plan \p P to standard
/// error.
void printIfAsked(const Plan &P);
/// The same for a reshaped copy that is dropped, which no remark tells of.
void printIfAsked(const Plan &P, const Refusal &Refused);

} // namespace cortune::plan

#endif
