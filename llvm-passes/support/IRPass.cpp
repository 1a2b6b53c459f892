#include "support/IRPass.h"

#include "support/Testing.h"

using namespace llvm;

namespace cortune {

PreservedAnalyses IRPass::run(Function &F,
                              FunctionAnalysisManager &Analyses) const {
  const PassInfo &Pass = Given.pass();
  Settings Chosen = Given.forFunction(F);
  if (!Chosen.enabled())
    return PreservedAnalyses::all();
  PassContext Context(F, Analyses, std::move(Chosen));
  if (!Pass.IsRequired && isSanitized(F)) {
    Context.declined(F.front().front(), Reason::Sanitizer,
                     "a sanitizer must see this function's accesses as they "
                     "are");
    return PreservedAnalyses::all();
  }
  PreservedAnalyses Kept = Pass.Run(Context);
  if (testing::verifies() && !Kept.areAllPreserved())
    testing::verify(F, Analyses, Kept, Pass.Name);
  return Kept;
}

} // namespace cortune
