// The loop that looks ahead for the iteration that leaves.
//
// It only reads. An answer takes the Cortex-A8 twenty cycles to reach the core,
// so it is asked for once a span, and spans grow as the search goes on.

#ifndef CORTUNE_PLAN_EMIT_SEARCH_H
#define CORTUNE_PLAN_EMIT_SEARCH_H

#include "plan/emit/Invariants.h"
#include "plan/emit/neon/Carries.h"

namespace cortune::plan {

struct SearchInputs {
  /// The number of the first iteration, and the phis there.
  llvm::Value *First;
  const PhiValues &Starts;
  /// The iterations that may be read: at least one vector's.
  llvm::Value *Room;
  /// Ends the block in which the search's guard has failed.
  llvm::function_ref<void()> Fail;
};

/// So many of the iterations stay in the loop. If no exit was found, fewer than
/// a vector's are left of the room.
llvm::Value *emitSearch(Plan &P, const Invariants &ValueOf, SearchInputs In,
                        llvm::IRBuilder<> &Builder);

} // namespace cortune::plan

#endif
