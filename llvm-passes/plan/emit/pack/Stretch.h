// Emits the plans of stretches of scalar floats.

#ifndef CORTUNE_PLAN_EMIT_PACK_STRETCH_H
#define CORTUNE_PLAN_EMIT_PACK_STRETCH_H

#include "plan/ir/FloatPlan.h"
#include "support/PassContext.h"

namespace cortune::neon_float {

/// Moves each to NEON, behind a quick guard. Leaves no stale analysis.
void emitStretches(llvm::ArrayRef<StretchPlan> Plans,
                   const PassContext &Context);

} // namespace cortune::neon_float

#endif
