// cortune-unroll, cortune-prefetch, cortune-align and cortune-postinc.
//
// Each name is a transform of the stream plan. Run by its name, it is the only
// one. The default pipelines run `cortune-streams`, which applies all that are
// on.

#ifndef CORTUNE_PLAN_STREAMPASSES_H
#define CORTUNE_PLAN_STREAMPASSES_H

#include "llvm/IR/PassManager.h"

namespace cortune::plan {

struct StreamsPass : llvm::PassInfoMixin<StreamsPass> {
  static constexpr llvm::StringLiteral Name = "cortune-streams";

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &Analyses) const;

  void printPipeline(
      llvm::raw_ostream &Out,
      llvm::function_ref<llvm::StringRef(llvm::StringRef)> /*Names*/) const {
    Out << Name;
  }
};

} // namespace cortune::plan

#endif
