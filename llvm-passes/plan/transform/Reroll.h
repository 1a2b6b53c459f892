// Turns statements that differ only in their offsets into a loop, so that they
// can get a plan.
//
//   d[0] = (a[0] * b[0]) >> 15;
//   d[1] = (a[1] * b[1]) >> 15;     ->    for (k = 0; k < 16; k++)
//   ...                                     d[k] = (a[k] * b[k]) >> 15;
//
// LLVM packs such statements only where it knows the arrays apart.

#ifndef CORTUNE_PLAN_TRANSFORM_REROLL_H
#define CORTUNE_PLAN_TRANSFORM_REROLL_H

#include "support/PassContext.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Instructions.h"

namespace cortune::plan {

/// Like statements, each of which ends in a store next to that of the last.
struct Statements {
  /// The first in \p Block that would fill a register, and that LLVM cannot
  /// pack.
  static std::optional<Statements> in(llvm::BasicBlock &Block,
                                      const PassContext &Context);

  /// Gives them a block of their own, and adds their loop as another way.
  /// Returns the branch that chooses, whose first successor leads to that loop.
  llvm::BranchInst *addLoop() const;

  llvm::SmallVector<llvm::StoreInst *, 16> Stores;
  /// The instructions of the first, operands first, each with its counterparts
  /// in the others.
  llvm::MapVector<llvm::Instruction *,
                  llvm::SmallVector<llvm::Instruction *, 0>>
      Model;
  /// For each of its accesses, the bytes from one statement to the next.
  llvm::DenseMap<const llvm::Instruction *, int64_t> Steps;
};

} // namespace cortune::plan

#endif
