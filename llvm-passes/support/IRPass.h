// Runs a registered IR pass under LLVM's pass manager.

#ifndef CORTUNE_SUPPORT_IRPASS_H
#define CORTUNE_SUPPORT_IRPASS_H

#include "support/PassContext.h"

namespace cortune {

/// Nothing if the pass is not to run on \p F.
std::optional<PassContext> contextFor(const Settings &Given, llvm::Function &F,
                                      llvm::FunctionAnalysisManager &Analyses);

/// \p Kept, once `-cortune-verify` has checked what \p Pass left.
llvm::PreservedAnalyses verified(llvm::Function &F,
                                 llvm::FunctionAnalysisManager &Analyses,
                                 llvm::PreservedAnalyses Kept,
                                 llvm::StringRef Pass);

class IRPass : public llvm::PassInfoMixin<IRPass> {
public:
  IRPass(Settings Given, llvm::StringRef Text)
      : Given(std::move(Given)), Text(Text) {}

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &Analyses) const;

  void printPipeline(
      llvm::raw_ostream &Out,
      llvm::function_ref<llvm::StringRef(llvm::StringRef)> /*Names*/) const {
    Out << Text;
  }

private:
  Settings Given;
  std::string Text;
};

/// Runs even where a pipeline's own list of passes replaces the default order.
struct RequiredIRPass : IRPass {
  using IRPass::IRPass;
  static bool isRequired() { return true; }
};

} // namespace cortune

#endif
