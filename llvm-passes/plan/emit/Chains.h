// Emits the pointers of a stream plan's chains.
//
// Two later stages would undo them, and two markers, which cost no code, stop
// those. Loop strength reduction sees no recurrence through the call of
// llvm.strip.invariant.group that closes the chain; CodeGenPrepare deletes the
// call afterwards. Instruction selection does not merge the links of a chain
// into offsets from its start, because a bitcast makes their constants opaque.

#ifndef CORTUNE_PLAN_EMIT_CHAINS_H
#define CORTUNE_PLAN_EMIT_CHAINS_H

#include "plan/ir/StreamPlan.h"

namespace cortune::plan {

void emitChains(const StreamPlan &P, const PassContext &Context);

} // namespace cortune::plan

#endif
