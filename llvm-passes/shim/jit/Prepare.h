// Brings a function into the form that all of its versions are copied from.
#ifndef CORTUNE_SHIM_JIT_PREPARE_H
#define CORTUNE_SHIM_JIT_PREPARE_H

#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/Dominators.h"

namespace cortune::jit {

/// The number that stands for the address of a label in every version.
llvm::Constant *numberOf(const llvm::BlockAddress &Label);

/// Afterwards variables are in registers, computed gotos are switches, and a
/// value leaves its loop only through a phi. Computes both analyses, and
/// returns whether any variable had been in memory without need.
bool prepare(llvm::Function &F, llvm::DominatorTree &Dominators,
             llvm::CycleInfo &Loops);

} // namespace cortune::jit

#endif
