// Estimates cycles, with the data in the first-level cache.

#ifndef CORTUNE_PLAN_CHOOSE_COST_H
#define CORTUNE_PLAN_CHOOSE_COST_H

#include "plan/emit/neon/Stage.h"

namespace cortune::plan {

struct StageCost {
  /// For one vector iteration.
  double Cycles = 0;
  unsigned Instructions = 0;
  bool Spills = false;
};

StageCost costOf(const Stage &Emitted, const Nest &N, const Kernel &K);

/// For one iteration of the loop as it is or, with \p FloatsOnNeon, as
/// cortune-neon-float would leave it.
double scalarCycles(const Nest &N, bool FloatsOnNeon);

} // namespace cortune::plan

#endif
