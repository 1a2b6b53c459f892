#ifndef CORTUNE_PLAN_EMIT_NEON_ACCUMULATE_H
#define CORTUNE_PLAN_EMIT_NEON_ACCUMULATE_H

#include "plan/emit/neon/Lowering.h"
#include "plan/ir/Kernel.h"

namespace cortune::plan {

/// Adds one vector iteration's terms to the accumulators of \p Total, and
/// returns their new values. \p Open makes the phi of one more accumulator.
/// The reductions of \p K hide each other's latency.
///
/// The order of the lanes does not matter here, so narrow terms are widened in
/// pairs (vpaddl, vpadal), which keeps the number of registers down.
Registers accumulate(Lowering &L, const Reduction &Total, const Kernel &K,
                     llvm::function_ref<llvm::Value *(llvm::Type *)> Open);

} // namespace cortune::plan

#endif
