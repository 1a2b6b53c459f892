// Finds a modulo schedule for one initiation interval.

#ifndef CORTUNE_MACHINE_MODULO_SWING_H
#define CORTUNE_MACHINE_MODULO_SWING_H

#include "machine/common/Allocation.h"

namespace cortune::machine {

/// The fewest cycles an iteration that the core's units allow.
int resourceBound(const CoreTimings &Cpu, const Body &Code);

/// The shortest interval from \p Least to \p Most at which \p Dependences can
/// be met in \p MaxStages.
std::optional<int> shortestInterval(const Graph &Dependences, int MaxStages,
                                    int Least, int Most);

/// \p Interval is no less than the shortest. The branch ends stage 0, so no
/// iteration begins before the source would have begun it.
Schedule swingSchedule(const CoreTimings &Cpu, const Body &Code,
                       const Graph &Dependences, int Interval, int MaxStages);

} // namespace cortune::machine

#endif
