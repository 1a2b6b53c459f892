#include "support/IRPass.h"

#include "support/Testing.h"
#include "llvm/Support/TimeProfiler.h"

using namespace llvm;

namespace cortune {

std::optional<PassContext> contextFor(const Settings &Given, Function &F,
                                      FunctionAnalysisManager &Analyses) {
  PassContext Context(F, Analyses, Given.forFunction(F));
  if (!Context.settings().enabled())
    return std::nullopt;
  if (Given.pass().IsRequired || !isSanitized(F))
    return Context;
  Context.declined(F.front().front(), Reason::Sanitizer,
                   "a sanitizer must see this function's accesses as they are");
  return std::nullopt;
}

PreservedAnalyses verified(Function &F, FunctionAnalysisManager &Analyses,
                           PreservedAnalyses Kept, StringRef Pass) {
  if (testing::verifies() && !Kept.areAllPreserved())
    testing::verify(F, Analyses, Kept, Pass);
  return Kept;
}

PreservedAnalyses IRPass::run(Function &F,
                              FunctionAnalysisManager &Analyses) const {
  const TimeTraceScope Timed(Given.pass().Name, F.getName());
  std::optional<PassContext> Context = contextFor(Given, F, Analyses);
  return Context ? verified(F, Analyses, Given.pass().Run(*Context),
                            Given.pass().Name)
                 : PreservedAnalyses::all();
}

} // namespace cortune
