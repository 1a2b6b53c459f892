// The control flow of a loop that is to be vectorised, inner loops included.
//
// All lanes run every block. Branches become masks, and an inner loop must run
// equally often in every lane.

#ifndef CORTUNE_PLAN_IR_NEST_H
#define CORTUNE_PLAN_IR_NEST_H

#include "support/PassContext.h"
#include "support/Refusal.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"

#include <bitset>

namespace cortune::plan {

constexpr unsigned MaxConditions = 10;
/// A set of ways through the body, with one bit for each combination of the
/// branch conditions.
using Paths = std::bitset<1U << MaxConditions>;

/// A value that counts in equal steps.
struct Counter {
  const llvm::SCEV *Start;
  const llvm::SCEV *Step;
};

struct Analyses {
  llvm::LoopInfo &Loops;
  llvm::ScalarEvolution &Evolution;
  llvm::DominatorTree &Tree;
  llvm::AssumptionCache &Assumptions;
  llvm::AAResults &Aliases;
  const Core &Cpu;
};

/// The phi of \p L whose next value is \p V, or null.
llvm::PHINode *phiUpdatedBy(const llvm::Value *V, const llvm::Loop &L);

class Nest : public Analyses {
public:
  Nest(llvm::Loop &L, const Analyses &Known) : Analyses(Known), Root(L) {}

  /// Checks the shape of the canonical loop, and fills in what follows.
  Verdict analyse();

  /// \p V as a function of the iteration, if it is linear in it.
  const llvm::SCEVAddRecExpr *recurrenceOf(llvm::Value *V);
  /// The same, as values that the preheader can compute.
  std::optional<Counter> counterOf(llvm::Value *V);
  /// True if the preheader can compute \p S.
  bool isAvailable(const llvm::SCEV *S) const;
  const llvm::Loop *scopeOf(const llvm::Instruction &I) const {
    return Loops.getLoopFor(I.getParent());
  }

  llvm::Loop &Root;
  /// What must be tested, such as that a 16-bit index does not wrap around.
  /// LLVM's own set drops members that it wrongly takes others to imply.
  llvm::SmallSetVector<const llvm::SCEVPredicate *, 4> Assumed;

  /// In program order.
  llvm::SmallVector<llvm::BasicBlock *> Blocks;
  llvm::DenseMap<const llvm::BasicBlock *, Paths> Reaching;
  /// For each loop, its iterations less one, in 32 bits.
  llvm::MapVector<const llvm::Loop *, const llvm::SCEV *> Repeats;
  /// Invariant conditions, with the values for which the inner loops run.
  llvm::MapVector<llvm::Value *, bool> Preconditions;
  /// An upper bound of the iterations; 0 if none is known.
  unsigned MaxTrips = 0;
  /// The loop was refused for an access that only some lanes make.
  bool NeedsMasking = false;

private:
  using Predicates = llvm::SmallVector<const llvm::SCEVPredicate *, 4>;

  /// \p V as a recurrence, on the conditions that this adds to \p Needed.
  const llvm::SCEVAddRecExpr *recurrenceIf(llvm::Value *V, Predicates &Needed);
  Verdict countTrips(const llvm::Loop &Counted);
  void assumeEntered(const llvm::Loop &Inner);
  Verdict tracePaths();
};

} // namespace cortune::plan

#endif
