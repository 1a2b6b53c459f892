#ifndef CORTUNE_PLAN_VECTORIZE_H
#define CORTUNE_PLAN_VECTORIZE_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// The settings, for its function, of the pass that would take the loop of the
/// analysed plan \p P.
Settings settingsFor(const Plan &P);
Limits limitsFrom(const Settings &Chosen, const llvm::Loop *L);

/// True if the canonical loop \p L would be vectorised as it stands.
bool hasPlan(llvm::Loop &L, const PassContext &Context);

} // namespace cortune::plan

#endif
