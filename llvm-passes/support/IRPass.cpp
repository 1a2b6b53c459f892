#include "support/IRPass.h"

#include "support/Testing.h"

using namespace llvm;

namespace cortune {
namespace {

/// LLVM names a pass after its type. Our passes share this one, and so speak
/// the pass manager's own interface.
class IRPass : public detail::PassConcept<Function, FunctionAnalysisManager> {
public:
  IRPass(Settings Given, StringRef Text, bool AlwaysRuns)
      : Given(std::move(Given)), Text(Text), AlwaysRuns(AlwaysRuns) {}

  PreservedAnalyses run(Function &F,
                        FunctionAnalysisManager &Analyses) override {
    std::optional<PassContext> Context = contextFor(Given, F, Analyses);
    return Context ? verified(F, Analyses, Given.pass().Run(*Context), name())
                   : PreservedAnalyses::all();
  }
  void printPipeline(raw_ostream &Out,
                     function_ref<StringRef(StringRef)> /*Names*/) override {
    Out << Text;
  }
  StringRef name() const override { return Given.pass().Name; }
  bool isRequired() const override { return AlwaysRuns; }

private:
  Settings Given;
  std::string Text;
  bool AlwaysRuns;
};

struct Holder : FunctionPassManager {
  explicit Holder(std::unique_ptr<IRPass> Pass) {
    Passes.push_back(std::move(Pass));
  }
};

} // namespace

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

FunctionPassManager irPass(Settings Given, StringRef Text, bool AlwaysRuns) {
  return Holder(std::make_unique<IRPass>(std::move(Given), Text, AlwaysRuns));
}

} // namespace cortune
