// Improves a schedule by moving single operations.

#ifndef CORTUNE_MACHINE_MODULO_POLISH_H
#define CORTUNE_MACHINE_MODULO_POLISH_H

#include "machine/common/Allocation.h"
#include "target/Timeline.h"

namespace cortune::machine {

struct PolishLimits {
  /// Stop at this many cycles an iteration.
  double Goal;
  int MaxStages;
  /// Stop after this many moves without a gain.
  unsigned Patience;
};

/// Counts the vector slots that a schedule has in use at once.
class Crowding {
public:
  Crowding(const Body &Code, const Groups &Grouped);

  /// \p Positions has each operation's place in the order of \p Plan.
  int peak(const Schedule &Plan, llvm::ArrayRef<int> Positions);

private:
  /// Values with the same writer and readers.
  struct Bundle {
    unsigned Writer;
    llvm::SmallVector<unsigned, 2> Readers;
    int Slots;
  };

  std::vector<Bundle> Bundles;
  std::vector<int> Changes;
};

/// Returns the cycles an iteration that \p Plan then takes. It changes only to
/// faster schedules that \p Fits accepts.
double polish(Schedule &Plan, const Graph &Dependences, Timeline &Clock,
              Crowding &Demand, PolishLimits Limits,
              llvm::function_ref<bool(const Schedule &)> Fits);

} // namespace cortune::machine

#endif
