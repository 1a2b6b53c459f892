#ifndef CORTUNE_PLAN_BUILD_REDUCTIONS_H
#define CORTUNE_PLAN_BUILD_REDUCTIONS_H

#include "plan/ir/Kernel.h"

namespace cortune::plan {

/// Rewrites the next value of \p Phi as the phi combined with one term, if the
/// order of the terms does not matter. For instance
///
///   if (x > 0) sum = (sum + x) - y;
///
/// adds the term `x > 0 ? x - y : 0`.
std::optional<Reduction> asReduction(Graph &G, const Carried &Phi);

/// `if (x < least) least = x;` for floats, and its like.
std::optional<Reduction> asFloatExtreme(const Carried &Phi);

/// If \p Total adds a multiple of the running sum \p Partial, makes it add only
/// the share that comes from the same vector iteration: each of Partial's
/// terms, once for every lane that follows.
std::optional<SumOfSums> separateSumOfSums(Graph &G, Carried &Total,
                                           const Carried &Partial);

} // namespace cortune::plan

#endif
