// The registers that IR needs.

#ifndef CORTUNE_TARGET_PRESSURE_H
#define CORTUNE_TARGET_PRESSURE_H

#include "llvm/IR/BasicBlock.h"

namespace cortune {

/// In D registers.
struct Pressure {
  /// The most that the block's own values take at once, in its order.
  double Varying;
  double Invariant;
};

Pressure pressureIn(const llvm::BasicBlock &Block);

/// What \p Block loses since the core cannot hold all of its scalars.
double coreSpillCycles(const llvm::BasicBlock &Block);

} // namespace cortune

#endif
