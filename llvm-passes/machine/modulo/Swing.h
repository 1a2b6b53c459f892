// Finds a modulo schedule for one initiation interval.

#ifndef CORTUNE_MACHINE_MODULO_SWING_H
#define CORTUNE_MACHINE_MODULO_SWING_H

#include "machine/common/Allocation.h"
#include "target/Resources.h"

namespace cortune::machine {

/// The shortest interval from \p Least to \p Most at which \p Dependences can
/// be met in \p MaxStages.
std::optional<int> shortestInterval(const Graph &Dependences, int MaxStages,
                                    int Least, int Most);

/// \p Interval is no less than the shortest. The branch ends stage 0, so no
/// iteration begins before the source would have begun it.
Schedule swingSchedule(const Core &Cpu, const Body &Code,
                       const Graph &Dependences, int Interval, int MaxStages);

} // namespace cortune::machine

#endif
