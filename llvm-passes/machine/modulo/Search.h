// Chooses how to overlap a loop's iterations.

#ifndef CORTUNE_MACHINE_MODULO_SEARCH_H
#define CORTUNE_MACHINE_MODULO_SEARCH_H

#include "machine/common/Allocation.h"

namespace cortune::machine {

struct SearchLimits {
  int MaxStages;
  /// Copies of the kernel.
  int MaxPeriod;
  /// Instructions that the loop may grow by.
  int MaxGrowth;
  /// The interval to start from, if above the bounds.
  int MinInterval;
  /// Moves without a gain that polishing tries, for each operation.
  unsigned Effort;
  /// Iterations that a run of the loop is expected to take.
  int Trips;
  /// What each further copy of the body must save, as a share of the cycles.
  double GainPerCopy;
};

struct Pipeline {
  Schedule Plan;
  Allocation Places;
  /// Cycles for each iteration of a long run, and for a whole expected run.
  double Interval;
  double Cycles;
};

struct SearchResult {
  Groups Grouped;
  int ResourceBound = 0;
  int RecurrenceBound = 0;
  /// Cycles for each iteration of the loop as it was.
  double OldInterval = 0;
  std::optional<Pipeline> Best;
  /// A faster schedule was refused because it would have spilled.
  bool LackedRegisters = false;
};

/// \p Code is \p Original without its needless copies or spills.
SearchResult searchPipelines(const Target &T, const Body &Original,
                             const Body &Code, SearchLimits Limits);

} // namespace cortune::machine

#endif
