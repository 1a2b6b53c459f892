// Finds the phis that keep values of one iteration.
//
//   if (x[i] > best) { best = x[i]; where = i; }
//   if (x[i] == key) last = i;

#ifndef CORTUNE_PLAN_BUILD_WINNERS_H
#define CORTUNE_PLAN_BUILD_WINNERS_H

#include "plan/ir/Kernel.h"

namespace cortune::plan {

/// Moves such phis from the recurrences of \p K to its winners.
void separateWinners(Kernel &K);

} // namespace cortune::plan

#endif
