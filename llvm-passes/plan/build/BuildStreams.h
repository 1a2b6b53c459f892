// Starts the plan of an innermost loop whose body stays as it is.

#ifndef CORTUNE_PLAN_BUILD_BUILDSTREAMS_H
#define CORTUNE_PLAN_BUILD_BUILDSTREAMS_H

#include "plan/ir/StreamPlan.h"

namespace cortune::plan {

enum class Copies : uint8_t { None, Some };

/// Makes \p L canonical, unless the plan has an obstacle.
StreamPlan buildStreams(llvm::Loop &L, Copies Planned,
                        const PassContext &Context);

} // namespace cortune::plan

#endif
