// Runs a registered IR pass under LLVM's pass manager.

#ifndef CORTUNE_SUPPORT_IRPASS_H
#define CORTUNE_SUPPORT_IRPASS_H

#include "support/PassContext.h"

namespace cortune {

class IRPass : public llvm::PassInfoMixin<IRPass> {
public:
  IRPass(Settings Given, llvm::StringRef Text)
      : Given(std::move(Given)), Text(Text) {}

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &Analyses) const {
    Settings Chosen = Given.forFunction(F);
    if (!Chosen.enabled())
      return llvm::PreservedAnalyses::all();
    PassContext Context(F, Analyses, std::move(Chosen));
    return Given.pass().Run(Context);
  }

  void printPipeline(
      llvm::raw_ostream &Out,
      llvm::function_ref<llvm::StringRef(llvm::StringRef)> /*Names*/) const {
    Out << Text;
  }

private:
  Settings Given;
  std::string Text;
};

} // namespace cortune

#endif
