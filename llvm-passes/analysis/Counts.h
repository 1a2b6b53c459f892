// For how many iterations a test on a counter keeps its outcome.

#ifndef CORTUNE_ANALYSIS_COUNTS_H
#define CORTUNE_ANALYSIS_COUNTS_H

#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/IRBuilder.h"

namespace cortune {

/// `Counter Relation Limit`, where the counter has a constant step and the loop
/// does not change the limit.
struct CounterTest {
  /// The test that is true where \p Condition has the value \p Outcome.
  static std::optional<CounterTest> of(llvm::Value *Condition, bool Outcome,
                                       const llvm::Loop &L,
                                       llvm::ScalarEvolution &Evolution);
  static std::optional<CounterTest> of(llvm::CmpInst::Predicate Relation,
                                       llvm::Value *Left, llvm::Value *Right,
                                       const llvm::Loop &L,
                                       llvm::ScalarEvolution &Evolution);

  CounterTest inverse() const;
  /// True if the counter moves towards the values for which the test fails.
  bool expires() const;
  /// True if it bounds the counter. LLVM spells `k - 1 >= 0` as `k != 0`.
  bool isBorder() const {
    return !llvm::CmpInst::isEquality(Relation) ||
           (Relation == llvm::CmpInst::ICMP_NE && Limit->isZero());
  }

  /// It holds in at least this many of the first iterations: a number of 32
  /// bits that rests on no assumption about wrapping.
  const llvm::SCEV *lifetime(llvm::ScalarEvolution &Evolution) const;

  /// It holds for at least so many iterations, and 1 if it holds at all, if the
  /// counter now has the value \p Now and the limit is \p End. Both have 32
  /// bits.
  llvm::Value *emitLifetime(llvm::IRBuilder<> &Builder, llvm::Value *Now,
                            llvm::Value *End) const;

  llvm::CmpInst::Predicate Relation;
  /// Integers, also for a pointer.
  const llvm::SCEV *Start;
  const llvm::SCEV *Limit;
  int64_t Step;
};

/// The conditions that must each have the value \p Outcome for \p Condition to.
llvm::SmallVector<llvm::Value *> partsOf(llvm::Value *Condition, bool Outcome);

/// A bound on how often \p L takes its back edge, or at least 2^31 if its
/// counter might wrap around. It may be SCEVCouldNotCompute.
const llvm::SCEV *mostRepeatsOf(const llvm::Loop &L,
                                llvm::ScalarEvolution &Evolution);

} // namespace cortune

#endif
