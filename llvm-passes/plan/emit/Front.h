// The scalar front of a search.
//
//   one iteration -> the next all in its pages? -> unrolled iterations -+
//                              | no                                     |
//                              +----------------> rounds <--------------+
//
// Within those pages a load may come before the exits of the iteration before,
// so that no comparison waits for it. A front without such loads is only the
// unrolled part.

#ifndef CORTUNE_PLAN_EMIT_FRONT_H
#define CORTUNE_PLAN_EMIT_FRONT_H

#include "plan/emit/neon/Carries.h"
#include "plan/ir/Plan.h"

namespace cortune::plan {

/// Appends it to the builder's block, and returns how many of the \p Total
/// iterations it has made. They must be enough to enter it. \p State holds the
/// values of the loop's phis.
llvm::Value *emitFront(const Plan &P, llvm::Value *Total, PhiValues &State,
                       llvm::IRBuilder<> &Builder);

} // namespace cortune::plan

#endif
