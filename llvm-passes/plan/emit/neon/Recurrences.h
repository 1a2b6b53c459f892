// Values that need the iteration before them, such as a recursive filter's
// output or a float sum in its strict order.
//
// They are computed one iteration after the other in D registers, while the
// rest of the loop runs side by side. That pays on the Cortex-A8, whose VFP is
// not pipelined. Both lanes of a register hold the same value, so that the
// spare one raises no flag of its own.

#ifndef CORTUNE_PLAN_EMIT_NEON_RECURRENCES_H
#define CORTUNE_PLAN_EMIT_NEON_RECURRENCES_H

#include "plan/emit/neon/Carries.h"
#include "plan/emit/neon/Lowering.h"

namespace cortune::plan {

class Recurrences final : Surroundings {
public:
  /// \p State holds the phis at the start of the vector iteration.
  Recurrences(const Kernel &K, Lowering &Parallel, Surroundings &Around,
              PhiValues State);

  /// Emits all iterations, and returns the phis after the last.
  PhiValues emit();
  /// \p N in all lanes, if it is on the way from a phi to a phi.
  std::optional<Pack> collect(Node &N, unsigned Bits);

private:
  llvm::BasicBlock *blockOf(const llvm::Loop *Scope) override {
    return Around.blockOf(Scope);
  }
  std::optional<Pack> supply(Node &N, unsigned Bits) override;
  void fail(Reason Why, const llvm::Twine &Text) override {
    Around.fail(Why, Text);
  }

  const Kernel &K;
  Lowering &Parallel;
  Surroundings &Around;
  llvm::SetVector<Node *> Chain;
  /// For each iteration, the phis at its start and its code.
  llvm::SmallVector<PhiValues> States;
  std::deque<Lowering> Iterations;
  unsigned Current = 0;
};

} // namespace cortune::plan

#endif
