#include "exact/Vetoes.h"

#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace cortune {
namespace {

SmallVector<const Veto *> &allVetoes() {
  static SmallVector<const Veto *> Vetoes;
  return Vetoes;
}

bool isAllowed(StringRef Class, Function &F,
               FunctionAnalysisManager &Analyses) {
  return all_of(allVetoes(), [&](const Veto *Each) {
    if (Each->TheirClass != Class)
      return true;
    PassContext Context(F, Analyses, Settings(Each->Ours).forFunction(F));
    return !Context.settings().enabled() || Each->Allows(Context);
  });
}

} // namespace

Veto::Veto(const PassInfo &Ours, StringLiteral TheirClass, Question Allows)
    : Ours(Ours), TheirClass(TheirClass), Allows(Allows) {
  allVetoes().push_back(this);
}

void registerVetoes(PassBuilder &Builder) {
  PassInstrumentationCallbacks *Callbacks =
      Builder.getPassInstrumentationCallbacks();
  if (!Callbacks)
    return;
  Builder.registerAnalysisRegistrationCallback(
      [Callbacks](FunctionAnalysisManager &Analyses) {
        Callbacks->registerShouldRunOptionalPassCallback(
            [&Analyses](StringRef Class, const Any &Unit) {
              const auto *const *F = any_cast<const Function *>(&Unit);
              return !F ||
                     isAllowed(Class, const_cast<Function &>(**F), Analyses);
            });
      });
}

} // namespace cortune
