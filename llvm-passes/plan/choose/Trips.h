// What it costs to enter a plan, and how many iterations repay that.

#ifndef CORTUNE_PLAN_CHOOSE_TRIPS_H
#define CORTUNE_PLAN_CHOOSE_TRIPS_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// The iterations that vectors can take, if that is a constant; otherwise 0.
uint64_t fixedTrips(const Plan &P);

/// What a run of the chosen plan \p P takes besides its iterations.
double setUpCycles(const Plan &P);

/// Plans the front and the first span of a search, and adds its cycles.
void timeSearch(Plan &P);

/// An iteration takes \p Scalar cycles, or \p Even ones allowing for even data,
/// against \p Vector.
void findFewestTrips(Plan &P, double Scalar, double Even, double Vector);

bool isTooShort(const Plan &P);

} // namespace cortune::plan

#endif
