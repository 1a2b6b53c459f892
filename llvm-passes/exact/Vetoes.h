// Keeps those of LLVM's passes that can change results away from the code that
// they would get wrong, wherever a pipeline puts them.

#ifndef CORTUNE_EXACT_VETOES_H
#define CORTUNE_EXACT_VETOES_H

#include "support/PassContext.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace cortune {

/// Defining a global of this type has a required pass of ours asked each time
/// that a function pass of LLVM's is about to run.
struct Veto {
  /// Says whether that pass may run. It may change only metadata.
  using Question = bool (*)(PassContext &);

  Veto(const PassInfo &Ours, llvm::StringLiteral TheirClass, Question Allows);

  const PassInfo &Ours;
  llvm::StringLiteral TheirClass;
  Question Allows;
};

void registerVetoes(llvm::PassBuilder &Builder);

} // namespace cortune

#endif
