// The control flow of a loop that is to be vectorised, inner loops included.
//
// All lanes run every block. Branches become masks, and an inner loop must run
// equally often in every lane. An iteration that would leave the loop, or take
// a rare detour, is left to the scalar code.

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

/// An edge that no vector iteration takes.
struct Departure {
  enum class Kind : uint8_t {
    /// An exit that Nest::Bounds or a precondition keeps at a distance.
    Counted,
    /// An exit that depends on data, and is searched for ahead of the body.
    Searched,
    /// A detour without effects, which makes its strip fail.
    Doubted
  };

  llvm::BasicBlock *From;
  llvm::BasicBlock *To;
  Kind How;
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
  Nest(llvm::Loop &L, const Analyses &Known)
      : Analyses(Known), Root(L), Location(L.getStartLoc()) {}

  /// Checks the shape of the canonical loop, and fills in what follows.
  Verdict analyse();

  /// What scalar evolution makes of \p V, given the guesses.
  const llvm::SCEV *evolutionOf(llvm::Value *V) const;
  /// \p V as a function of the iteration, if it is linear in it.
  const llvm::SCEVAddRecExpr *recurrenceOf(llvm::Value *V);
  /// The same, as values that the preheader can compute.
  std::optional<Counter> counterOf(llvm::Value *V);
  /// True if the preheader can compute \p S.
  bool isAvailable(const llvm::SCEV *S) const;
  const llvm::Loop *scopeOf(const llvm::Instruction &I) const {
    return Loops.getLoopFor(I.getParent());
  }

  /// The successors of \p Block that vector iterations may go to.
  llvm::SmallVector<llvm::BasicBlock *, 2>
  onwardFrom(llvm::BasicBlock *Block) const;
  bool has(Departure::Kind How) const;
  /// The iteration that leaves the loop is a scalar one, and may not be whole.
  bool leavesEarly() const {
    return has(Departure::Kind::Counted) || has(Departure::Kind::Searched);
  }

  llvm::Loop &Root;
  llvm::DebugLoc Location;
  /// What must be tested, such as that a 16-bit index does not wrap around.
  /// LLVM's own set drops members that it wrongly takes others to imply.
  llvm::SmallSetVector<const llvm::SCEVPredicate *, 4> Assumed;

  /// Invariants that this version takes for constants. Set before `analyse`.
  llvm::SmallMapVector<llvm::Value *, llvm::ConstantInt *, 2> Guesses;

  /// In program order.
  llvm::SmallVector<llvm::BasicBlock *> Blocks;
  llvm::DenseMap<const llvm::BasicBlock *, Paths> Reaching;
  llvm::SmallVector<Departure, 2> Departures;
  /// If it leaves early: no counted exit comes before the least of these.
  llvm::SmallSetVector<const llvm::SCEV *, 2> Bounds;
  /// The conditions of those exits, with their values until then.
  llvm::DenseMap<llvm::Value *, llvm::Value *> Settled;
  /// For each loop, its iterations less one, in 32 bits. Only a bound if it
  /// leaves early.
  llvm::MapVector<const llvm::Loop *, const llvm::SCEV *> Repeats;
  /// Invariant conditions, with the values for which the inner loops run and
  /// loads are made.
  llvm::MapVector<llvm::Value *, bool> Preconditions;
  /// An upper bound of the iterations; 0 if none is known.
  unsigned MaxTrips = 0;

private:
  using Predicates = llvm::SmallVector<const llvm::SCEVPredicate *, 4>;

  /// \p V as a recurrence, on the conditions that this adds to \p Needed.
  const llvm::SCEVAddRecExpr *recurrenceIf(llvm::Value *V, Predicates &Needed);
  const llvm::SCEV *withGuesses(const llvm::SCEV *S) const;
  bool countTrips(const llvm::Loop &Counted);
  bool settle(llvm::Value *Condition, bool Stays);
  Verdict findExits();
  void findDetours();
  void assumeEntered(const llvm::Loop &Inner);
  void assumeLoaded();
  Verdict tracePaths();
};

/// Notes that the loop of \p BackEdge takes a part of the iterations of \p N.
void markAsPart(llvm::Instruction &BackEdge, const Nest &N);

} // namespace cortune::plan

#endif
