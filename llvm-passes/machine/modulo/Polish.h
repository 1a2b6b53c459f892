// Improves a schedule by moving single operations.

#ifndef CORTUNE_MACHINE_MODULO_POLISH_H
#define CORTUNE_MACHINE_MODULO_POLISH_H

#include "machine/common/Timeline.h"

namespace cortune::machine {

struct PolishLimits {
  /// Stop at this many cycles an iteration.
  double Goal;
  int MaxStages;
  /// Moves to try.
  unsigned Moves;
};

/// Returns the cycles an iteration that \p Plan then takes. It changes only to
/// faster schedules that \p Fits accepts.
double polish(Schedule &Plan, const Graph &Dependences, Timeline &Clock,
              PolishLimits Limits,
              llvm::function_ref<bool(const Schedule &)> Fits);

} // namespace cortune::machine

#endif
