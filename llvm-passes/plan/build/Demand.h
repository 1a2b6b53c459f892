#ifndef CORTUNE_PLAN_BUILD_DEMAND_H
#define CORTUNE_PLAN_BUILD_DEMAND_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Instruction.h"

namespace cortune::plan {

/// Finds how many low bits of an integer can affect the program.
///
/// LLVM fills the other bits as it likes. It turns the signed shift of a small
/// value into an unsigned one, and the factor -2896 into 268432560, which would
/// make the ranges huge. With this the translator can undo both.
class Demand {
public:
  unsigned of(const llvm::Instruction &I, unsigned Depth = 0);

private:
  unsigned by(const llvm::Use &Operand, unsigned Depth);

  llvm::DenseMap<const llvm::Instruction *, unsigned> Known;
};

} // namespace cortune::plan

#endif
