#ifndef CORTUNE_VECTORIZE_ACCUMULATE_H
#define CORTUNE_VECTORIZE_ACCUMULATE_H

#include "ir/vectorize/analysis/Kernel.h"
#include "ir/vectorize/lower/Lowering.h"

namespace cortune::vectorize {

/// Adds one vector iteration's terms to the accumulators of \p Total, and
/// returns their new values. \p Open makes the phi of one more accumulator.
/// \p Sharers reductions are in the loop, and hide each other's latency.
///
/// The order of the lanes does not matter here, so narrow terms are widened in
/// pairs (vpaddl, vpadal), which keeps the number of registers down.
Registers accumulate(Lowering &L, const Reduction &Total, unsigned Sharers,
                     llvm::function_ref<llvm::Value *(llvm::Type *)> Open);

} // namespace cortune::vectorize

#endif
