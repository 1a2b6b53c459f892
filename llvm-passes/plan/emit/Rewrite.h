#ifndef CORTUNE_PLAN_EMIT_REWRITE_H
#define CORTUNE_PLAN_EMIT_REWRITE_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// Puts the vector loops of \p P in front of its scalar loop. This invalidates
/// every analysis of the function.
void rewrite(Plan &P);

} // namespace cortune::plan

#endif
