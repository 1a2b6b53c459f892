// Plans what a loop's strips keep on the stack, and how long they are.

#ifndef CORTUNE_PLAN_TRANSFORM_STRIPS_H
#define CORTUNE_PLAN_TRANSFORM_STRIPS_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// Lists the buffers that \p K needs. A store that may overwrite the loop's
/// input gets one, unless the two can be tested apart.
void planBuffers(Kernel &K, const Plan &P);

/// True if a failed strip could not be redone should \p Pair overlap.
bool mustStayApart(const Suspect &Pair, const Plan &P);

/// Fits the strips to the stack, once the lanes are known.
Verdict planStrips(Plan &P, const Limits &Allowed);

} // namespace cortune::plan

#endif
