// Checks a chosen plan without trusting the steps that made it.
//
// The emitter tests conditions and nothing else. So all that a step has assumed
// must stand among them, or be proved, and the schedule must fit the limits
// that the analyses have found.

#ifndef CORTUNE_PLAN_IR_VERIFY_H
#define CORTUNE_PLAN_IR_VERIFY_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// Under `-cortune-verify`, stops the compilation if \p P breaks a rule.
void verifyIfAsked(const Plan &P);

} // namespace cortune::plan

#endif
