// The NEON registers that IR needs.

#ifndef CORTUNE_TARGET_PRESSURE_H
#define CORTUNE_TARGET_PRESSURE_H

#include "llvm/IR/BasicBlock.h"

namespace cortune {

/// The most D registers in use at once, in the order of \p Block.
double pressureIn(const llvm::BasicBlock &Block);

} // namespace cortune

#endif
