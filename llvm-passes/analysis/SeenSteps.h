// The steps that loads and stores took in a profiled run.
//
// `cortune run --sample-profile` lists them in lines that LLVM takes for
// comments, each with a function, a line counted from its first, a column and
// the bytes:
//
//   # step gain 3 14 12

#ifndef CORTUNE_ANALYSIS_SEENSTEPS_H
#define CORTUNE_ANALYSIS_SEENSTEPS_H

#include "llvm/IR/Function.h"

namespace cortune {

/// Marks the accesses of \p F that the file `-cortune-profile` lists, so that
/// their copies, and the linker's passes, know their steps too.
void markSeenSteps(llvm::Function &F);

/// In bytes. Results never rest on it.
std::optional<int64_t> seenStep(const llvm::Instruction &Access);

} // namespace cortune

#endif
