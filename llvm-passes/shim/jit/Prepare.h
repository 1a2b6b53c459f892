// Brings a function into the form that all of its versions are copied from.
#ifndef CORTUNE_SHIM_JIT_PREPARE_H
#define CORTUNE_SHIM_JIT_PREPARE_H

#include "llvm/IR/Constants.h"
#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/Dominators.h"

namespace cortune::jit {

/// The numbers that stand for the addresses of a function's labels in every
/// version. Targets come first, so that their switch is dense. None is null.
class LabelNumbers {
public:
  explicit LabelNumbers(const llvm::Function &F);

  llvm::ConstantInt *of(const llvm::BasicBlock &Block) const;
  llvm::Constant *addressOf(const llvm::BlockAddress &Label) const;

private:
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> Numbers;
};

/// Afterwards variables are in registers, computed gotos are switches, and a
/// value leaves its loop only through a phi. Computes both analyses, and
/// returns whether any variable had been in memory without need.
///
/// All readers must get the same blocks and values, so nothing here may depend
/// on metadata or lifetime markers, which the first has dropped.
bool prepare(llvm::Function &F, llvm::DominatorTree &Dominators,
             llvm::CycleInfo &Loops);

} // namespace cortune::jit

#endif
