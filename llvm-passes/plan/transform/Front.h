// Plans the first iterations of a search, which run as scalar code.

#ifndef CORTUNE_PLAN_TRANSFORM_FRONT_H
#define CORTUNE_PLAN_TRANSFORM_FRONT_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

/// A front that gains on the plain loop the \p Overhead, in cycles, of a search
/// that ends as soon as its vectors begin.
Search::Front planFront(const Plan &P, double Overhead);

} // namespace cortune::plan

#endif
