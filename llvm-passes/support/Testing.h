// Hidden options with which the test suites provoke and catch faults.

#ifndef CORTUNE_SUPPORT_TESTING_H
#define CORTUNE_SUPPORT_TESTING_H

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PassManager.h"

namespace cortune::testing {

/// True under `-cortune-verify`.
bool verifies();

/// Stops the compilation if \p F is invalid after \p Pass, or if the dominator
/// tree or the loops that the pass claims to have kept are stale.
void verify(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses,
            const llvm::PreservedAnalyses &Kept, llvm::StringRef Pass);

/// \p Passes, the outcome of a run-time test that admits a faster version,
/// unless `-cortune-fail-tests` makes this test fail.
llvm::Value *mayFail(llvm::IRBuilder<> &Builder, llvm::Value *Passes);

/// \p Status, FPSCR after a strip, with every bit set in those strips that
/// `-cortune-fail-strip` makes fail.
llvm::Value *maySpoil(llvm::IRBuilder<> &Builder, llvm::Value *Status);

/// A bit that only `maySpoil` sets, for guards that watch no flag; otherwise 0.
unsigned spoiledBit();

} // namespace cortune::testing

#endif
