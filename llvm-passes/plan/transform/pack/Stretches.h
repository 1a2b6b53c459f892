// Long stretches of float arithmetic that no guarded loop covers: an unrolled
// filter, a polynomial, the body of a loop that makes calls. To go on trial,
// each is dressed for a while as a loop that runs once.

#ifndef CORTUNE_PLAN_TRANSFORM_PACK_STRETCHES_H
#define CORTUNE_PLAN_TRANSFORM_PACK_STRETCHES_H

#include "support/PassContext.h"
#include "llvm/IR/BasicBlock.h"

namespace cortune::neon_float {

/// Returns the blocks of the new loops, and leaves the analyses stale if there
/// are any.
llvm::SmallVector<llvm::BasicBlock *> wrapStretches(const PassContext &Context,
                                                    unsigned MinOperations,
                                                    unsigned MaxSize);

/// Takes the back edges from those loops and from their copies.
void unwrapStretches(llvm::Function &F);

} // namespace cortune::neon_float

#endif
