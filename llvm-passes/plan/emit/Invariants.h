// The values that the vector code needs from before its loop.

#ifndef CORTUNE_PLAN_EMIT_INVARIANTS_H
#define CORTUNE_PLAN_EMIT_INVARIANTS_H

#include "plan/ir/Plan.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace cortune::plan {

class Invariants {
public:
  /// Computes all that \p P needs, ahead of \p Place.
  void expand(Plan &P, llvm::SCEVExpander &Expander, llvm::Instruction *Place);

  llvm::Value *operator()(const llvm::SCEV *S) const;

  bool counts(llvm::Value *V) const { return Counters.contains(V); }
  /// The value of \p Counter in the iteration with the number \p Iteration.
  llvm::Value *at(llvm::IRBuilder<> &Builder, llvm::Value *Counter,
                  llvm::Value *Iteration) const;

private:
  llvm::DenseMap<const llvm::SCEV *, llvm::Value *> Expanded;
  llvm::DenseMap<llvm::Value *, Counter> Counters;
};

} // namespace cortune::plan

#endif
