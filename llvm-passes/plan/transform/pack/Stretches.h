// Stretches of float arithmetic that no guarded loop covers: a distance, a
// polynomial, the body of a loop that branches or makes calls.

#ifndef CORTUNE_PLAN_TRANSFORM_PACK_STRETCHES_H
#define CORTUNE_PLAN_TRANSFORM_PACK_STRETCHES_H

#include "support/PassContext.h"

namespace cortune::neon_float {

/// Moves those that pay to NEON, each behind a quick guard. Returns whether it
/// changed the function, and then leaves no stale analysis.
bool packStretches(const PassContext &Context, unsigned MinOperations,
                   unsigned MaxSize);

} // namespace cortune::neon_float

#endif
