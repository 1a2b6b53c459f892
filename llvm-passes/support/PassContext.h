// What an IR pass is handed: its function, settings, analyses and remarks.

#ifndef CORTUNE_SUPPORT_PASSCONTEXT_H
#define CORTUNE_SUPPORT_PASSCONTEXT_H

#include "support/Refusal.h"
#include "support/Registry.h"
#include "target/Core.h"
#include "llvm/IR/PassManager.h"

namespace llvm {
class DebugLoc;
class Instruction;
class Loop;
class TargetTransformInfo;
} // namespace llvm

namespace cortune {

/// True if the target has NEON and \p F may gain uses of it.
bool mayAddNeon(const llvm::Function &F,
                const llvm::TargetTransformInfo &Target);

/// True if a sanitizer will check the memory accesses of \p F.
bool isSanitized(const llvm::Function &F);

/// True under `-mno-unaligned-access`.
bool forbidsMisalignment(const llvm::Function &F);

class PassContext {
public:
  PassContext(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses,
              Settings Chosen)
      : F(F), Analyses(Analyses), Chosen(std::move(Chosen)) {}

  llvm::Function &function() const { return F; }
  llvm::FunctionAnalysisManager &analyses() const { return Analyses; }
  const Core &core() const { return Core::of(F); }
  const Settings &settings() const { return Chosen; }
  PassContext forLoop(const llvm::Loop &L) const {
    return {F, Analyses, Chosen.forLoop(L)};
  }
  int operator[](const Parameter &Wanted) const { return Chosen[Wanted]; }

  template <typename Analysis> typename Analysis::Result &get() const {
    return Analyses.getResult<Analysis>(F);
  }

  bool mayAddNeon() const;

  /// Remarks that the pass acted. \p Name identifies the kind of remark.
  void applied(const llvm::Loop &L, llvm::StringRef Name,
               const llvm::Twine &Message) const;
  void applied(const llvm::Instruction &I, llvm::StringRef Name,
               const llvm::Twine &Message) const;

  /// For a loop that is gone.
  void applied(const llvm::DebugLoc &Place, llvm::StringRef Name,
               const llvm::Twine &Message) const;

  /// Remarks that the pass declined, and why.
  void declined(const llvm::Loop &L, Reason Why, const llvm::Twine &Text) const;
  void declined(const llvm::Instruction &I, Reason Why,
                const llvm::Twine &Text) const;
  template <typename Place>
  void declined(const Place &Where, const Refusal &Refused) const {
    declined(Where, Refused.Why, Refused.Text);
  }

private:
  template <typename Remark, typename... Place>
  void emit(llvm::StringRef Name, const llvm::Twine &Text,
            Place... Where) const;

  llvm::Function &F;
  llvm::FunctionAnalysisManager &Analyses;
  Settings Chosen;
};

} // namespace cortune

#endif
