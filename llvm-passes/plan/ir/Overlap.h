// Decides whether iterations may run side by side.
//
// A vector iteration makes all its loads and then all its stores. That differs
// from the source only if a load reads what an earlier store of the same vector
// iteration wrote, or if two of its stores overlap. Working in place, or
// storing behind the loads, is therefore allowed.

#ifndef CORTUNE_PLAN_IR_OVERLAP_H
#define CORTUNE_PLAN_IR_OVERLAP_H

#include "plan/ir/Footprint.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace cortune::plan {

/// A test before the loop. There is an overlap if Value < Limit, unsigned.
struct OverlapTest {
  const llvm::SCEV *Value;
  const llvm::SCEV *Limit;

  /// The outcome, if it is known now.
  std::optional<bool> outcome(llvm::ScalarEvolution &Evolution) const {
    return Evolution.evaluatePredicate(llvm::CmpInst::ICMP_ULT, Value, Limit);
  }
  llvm::Value *emit(llvm::SCEVExpander &Expander,
                    llvm::IRBuilder<> &Builder) const;
};

/// Two walks that may overlap.
struct Suspect {
  const Walk *Writer;
  const Walk *Other;
  /// Only their types keep them apart. No load reads such a store, but the
  /// store may replace what was loaded before, as in a conversion in place.
  bool IsRetyped;
};

class Overlaps {
public:
  Overlaps(Nest &N, const Footprint &Memory) : N(N), Memory(Memory) {}

  Verdict analyse();

  /// Tests for a reordering within any \p Window consecutive iterations.
  OverlapTest hazard(const Suspect &Pair, unsigned Window) const;
  /// Tests for any store to what the other walk touches, which covers that. If
  /// that has a Row, the pointer is yet to be taken from the test's Value.
  OverlapTest contact(const Suspect &Pair) const;
  /// True for an array that is packed or widened in place.
  bool mayTrail(const Suspect &Pair) const;
  /// Tests there for a store that comes to a place before its last load.
  OverlapTest overtaking(const Suspect &Pair) const;
  /// True if stores that pass the first test may overwrite what the loop reads.
  static bool mayOverwrite(const Suspect &Pair);
  bool shareObject(const Suspect &Pair) const;
  /// True if, once the tests have passed, an iteration may run a second time.
  bool allowsRepeats() const;
  /// The pairs that need a test of their own.
  unsigned pairs() const;

  llvm::SmallVector<Suspect> Suspects;

  /// The most iterations that may run side by side whatever the tests say.
  unsigned MaxLanes = std::numeric_limits<unsigned>::max();

  /// Two walks run towards each other, and may meet in the last iteration. The
  /// tests leave that one out.
  bool Converges = false;

  /// Pointers that the tests take as they are. Otherwise the distance of two
  /// rows is multiplied out anew for each.
  llvm::DenseMap<const Walk *, llvm::Value *> RowStarts;

private:
  Verdict analyseWithin(const Walk &W);
  bool mayAlias(const Walk &A, const Walk &B, bool ByType) const;
  const llvm::SCEV *addressOf(const Walk &W, int64_t Offset) const;

  OverlapTest distanceTest(const Walk &Writer, const Walk &Other,
                           unsigned Window) const;

  Nest &N;
  const Footprint &Memory;
};

} // namespace cortune::plan

#endif
