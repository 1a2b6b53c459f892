// Brings masks from their lanes to the core.

#ifndef CORTUNE_PLAN_EMIT_NEON_MASKS_H
#define CORTUNE_PLAN_EMIT_NEON_MASKS_H

#include "plan/emit/neon/Neon.h"

namespace cortune::plan {

/// The union of \p Parts, as four words.
llvm::Value *merged(Neon &Ops, Registers Parts);
/// A D register with a bit for each of eight or more lanes, repeated to fill
/// it.
llvm::Value *asBits(Neon &Ops, Pack Mask);

} // namespace cortune::plan

#endif
