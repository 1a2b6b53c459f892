// Plans how the iterations of a loop can run on trial, and be taken back.
//
// Stores go ahead at once. A second run must then write the same places, so:
//
//  1. No float that is not yet checked decides an address, a divisor, an exit
//     or an access.
//  2. Each store to what the loop may also read moves by a fixed step, and is
//     made in every iteration.
//  3. The old values of several iterations fit in a journal on the stack.

#ifndef CORTUNE_PLAN_TRANSFORM_PACK_JOURNAL_H
#define CORTUNE_PLAN_TRANSFORM_PACK_JOURNAL_H

#include "plan/ir/FloatPlan.h"
#include "support/PassContext.h"

namespace cortune::neon_float {

/// Gives \p Plan its unchecked results and its journal.
Verdict planJournal(LoopPlan &Plan, const PassContext &Context);

} // namespace cortune::neon_float

#endif
