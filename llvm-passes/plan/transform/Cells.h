// Keeps in registers what a loop loads and stores at fixed addresses.
//
// A cell that only some iterations touch is read ahead if it shares its page
// with a field that has been touched, and is stored after the loop only if the
// loop has stored to it.

#ifndef CORTUNE_PLAN_TRANSFORM_CELLS_H
#define CORTUNE_PLAN_TRANSFORM_CELLS_H

#include "plan/ir/StreamPlan.h"
#include "llvm/Analysis/MemoryLocation.h"

namespace cortune::plan {

/// Treats the canonical \p Copy as if nothing else touched its cells.
Promotion promoteCells(llvm::Loop &Copy, bool TakesConditional,
                       const PassContext &Context);

/// Wherever \p Made may lie in any iteration.
llvm::MemoryLocation locationOf(const Access &Made);

/// True if the limit of \p L is a field, loaded anew after a conditional store.
bool reloadsItsLimit(const llvm::Loop &L);

} // namespace cortune::plan

#endif
