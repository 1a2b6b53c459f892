// Tells what the vector code of a plan tests before it runs.

#ifndef CORTUNE_PLAN_EMIT_REMARKS_H
#define CORTUNE_PLAN_EMIT_REMARKS_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// Emits an analysis remark `FewestTrips`, and a `Condition` for each test.
void remarkOnTests(const Plan &P, const PassContext &Context);

} // namespace cortune::plan

#endif
