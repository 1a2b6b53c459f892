// Lets a profile show how good the estimator is.
//
// Under `-cortune-label-estimates`, the code of each innermost loop seems to
// come from a file `/estimate/CYCLES/NUMBER`. Each access that every iteration
// makes has a line of its own, from 2 on. However the machine passes unroll and
// overlap the loop, those lines still count its iterations.

#ifndef CORTUNE_ANALYSIS_ESTIMATELABELS_H
#define CORTUNE_ANALYSIS_ESTIMATELABELS_H

#include "llvm/IR/PassManager.h"

namespace cortune {

void labelEstimatesIfAsked(llvm::ModulePassManager &Passes);

} // namespace cortune

#endif
