// Emits the tree of versions that a stream plan describes, with its tests.

#ifndef CORTUNE_PLAN_EMIT_VERSIONS_H
#define CORTUNE_PLAN_EMIT_VERSIONS_H

#include "plan/ir/StreamPlan.h"

namespace cortune::plan {

/// Keeps the loops, the dominator tree and scalar evolution up to date.
void emitVersions(const StreamPlan &P, const PassContext &Context);

} // namespace cortune::plan

#endif
