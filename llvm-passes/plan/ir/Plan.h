// A loop nest as the optimiser knows it, with the schedule chosen for it.

#ifndef CORTUNE_PLAN_IR_PLAN_H
#define CORTUNE_PLAN_IR_PLAN_H

#include "plan/ir/FloatRisks.h"
#include "plan/ir/Overlap.h"

namespace cortune::plan {

struct Limits {
  /// If not 0, the lanes of the main loop.
  unsigned Lanes;
  /// Scalar over vector cycles, below which the loop is left alone.
  double MinSpeedup;
  bool ExactFloat;
  bool NarrowFactors;
  /// Iterations between two looks at the floating-point flags, at most.
  unsigned Strip;
};

struct Plan {
  Plan(llvm::Loop &L, const Analyses &Known)
      : Control(L, Known), Overlap(Control, Memory) {}

  llvm::Loop &loop() const { return Control.Root; }

  Nest Control;
  Footprint Memory;
  Overlaps Overlap;
  std::unique_ptr<Kernel> Body;
  FloatRisks Risks;

  /// The main loop, and one for what it leaves over unless they are equal.
  unsigned Lanes = 0;
  unsigned TailLanes = 0;
  /// The main loop needs more registers than there are.
  bool Spills = false;
  /// A minor loop gets a single, narrow vector loop.
  bool Compact = false;
  /// Between the two, steps that run at most once each, by falling lanes.
  llvm::SmallVector<unsigned, 2> Steps;
  /// The vector loops must leave the last iteration to the scalar one.
  bool KeepsLast = false;
  /// Fewer iterations than this are not worth the set-up.
  unsigned MinTrips = 0;
  /// For one iteration of the source.
  double VectorCycles = 0;
  double ScalarCycles = 0;
  /// The invariants that the vector loops use.
  llvm::SetVector<const llvm::SCEV *> Needed;
};

} // namespace cortune::plan

#endif
