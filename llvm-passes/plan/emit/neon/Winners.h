// Each lane keeps its own best key, the number of the register that brought it,
// and the values that go with it. The lanes are compared once, at the end.

#ifndef CORTUNE_PLAN_EMIT_NEON_WINNERS_H
#define CORTUNE_PLAN_EMIT_NEON_WINNERS_H

#include "plan/emit/neon/Carries.h"
#include "plan/emit/neon/Lowering.h"

namespace cortune::plan {

class Contest {
public:
  Contest(const Winner &Best, llvm::IRBuilder<> &Builder);

  /// The most iterations that the lanes can number; 0 for any.
  static unsigned mostIterations(const Winner &Best);

  void enter(const PhiValues &Starts, PhiValues &Carries);
  /// The keys of what enter adds.
  llvm::SmallVector<const void *> carries() const;
  /// Brings \p State through one vector iteration.
  void advance(Lowering &Code, PhiValues &State);
  void leave(const PhiValues &Starts, const PhiValues &Carries,
             CounterAt Counted, PhiValues &Scalars);

private:
  bool hasSignedLanes() const;
  llvm::Value *beats(llvm::Value *Term, llvm::Value *Key, bool Signed);
  llvm::Value *ordered(llvm::Value *Floats);
  llvm::Value *everywhere(Op Kind, bool Signed, llvm::Value *Lanes);
  llvm::Value *first(llvm::Value *Lanes, const llvm::PHINode &Like);

  const Winner &Best;
  llvm::IRBuilder<> &Builder;
  llvm::VectorType *Register;
  /// The number of the register that won, from 1, and that of the next.
  const void *Where;
  const void *Now;
};

} // namespace cortune::plan

#endif
