// Decides whether iterations may run side by side.
//
// A vector iteration makes all its loads and then all its stores. That differs
// from the source only if a load reads what an earlier store of the same vector
// iteration wrote, or if two of its stores overlap. Working in place, or
// storing behind the loads, is therefore allowed.

#ifndef CORTUNE_PLAN_IR_OVERLAP_H
#define CORTUNE_PLAN_IR_OVERLAP_H

#include "plan/ir/Footprint.h"

namespace cortune::plan {

/// A test before the loop. There is an overlap if Value < Limit, unsigned.
struct OverlapTest {
  const llvm::SCEV *Value;
  const llvm::SCEV *Limit;
};

class Overlaps {
public:
  Overlaps(Nest &N, const Footprint &Memory) : N(N), Memory(Memory) {}

  Verdict analyse();

  /// Tests for a reordering within any \p Window consecutive iterations.
  llvm::SmallVector<OverlapTest> hazardsWithin(unsigned Window) const;
  /// Tests for stores that pass those, yet overwrite what the loop reads.
  llvm::SmallVector<OverlapTest> overwrites() const;
  /// Tests for any store to what another walk touches, which covers both.
  llvm::SmallVector<OverlapTest> contacts() const;
  unsigned pairs() const { return Suspects.size(); }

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
  OverlapTest rangeTest(const Walk &A, const Walk &B) const;
  OverlapTest distanceTest(const Walk &Writer, const Walk &Other,
                           unsigned Window) const;

  Nest &N;
  const Footprint &Memory;
  /// Walks that may overlap. The first of each pair writes.
  llvm::SmallVector<std::pair<const Walk *, const Walk *>> Suspects;
  /// Walks that only their types keep apart. No load reads such a store, but
  /// the store may replace what was loaded before, as in a conversion in place.
  llvm::SmallVector<std::pair<const Walk *, const Walk *>> Retyped;
};

} // namespace cortune::plan

#endif
