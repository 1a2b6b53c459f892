// Guesses at the steps that a loop only learns at run time.
//
//   for (i = 0; i < n; i++) out[i] = in[i * channels];
//
// Each guess that pays gets a vector loop of its own, in front of the general
// one.

#ifndef CORTUNE_PLAN_TRANSFORM_GUESS_H
#define CORTUNE_PLAN_TRANSFORM_GUESS_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

using Guess = decltype(Nest::Guesses);

/// The likely values of what the steps of \p Memory depend on.
llvm::SmallVector<Guess, 3> guessSteps(const Footprint &Memory);

} // namespace cortune::plan

#endif
