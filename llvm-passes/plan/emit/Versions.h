// Emits the tree of versions that a stream plan describes, with its tests.

#ifndef CORTUNE_PLAN_EMIT_VERSIONS_H
#define CORTUNE_PLAN_EMIT_VERSIONS_H

#include "plan/ir/StreamPlan.h"

namespace cortune::plan {

/// Keeps the loops, the dominator tree and scalar evolution up to date.
void emitVersions(const StreamPlan &P, const PassContext &Context);

/// True at run time if all the conditions of \p Planned hold.
llvm::Value *emitTests(const Promotion &Planned, const PassContext &Context);

} // namespace cortune::plan

#endif
