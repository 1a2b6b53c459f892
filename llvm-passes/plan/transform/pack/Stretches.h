// Plans stretches of float arithmetic that no guarded loop covers: a distance,
// a polynomial, the body of a loop that branches or makes calls.
//
//  1. A stretch gives the same result if it runs twice: its stores leave alone
//     what it loads, or all come last and can wait.
//  2. No float in it decides an address or a divisor.
//  3. NEON saves more than the guard costs.

#ifndef CORTUNE_PLAN_TRANSFORM_PACK_STRETCHES_H
#define CORTUNE_PLAN_TRANSFORM_PACK_STRETCHES_H

#include "plan/ir/FloatPlan.h"
#include "support/PassContext.h"

namespace cortune::neon_float {

llvm::SmallVector<StretchPlan> planStretches(const PassContext &Context,
                                             unsigned MinOperations,
                                             unsigned MaxSize);

} // namespace cortune::neon_float

#endif
