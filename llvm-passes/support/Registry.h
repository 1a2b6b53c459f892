// The list of Cortune's passes and their parameters.
//
// A pass declares both once, in its own file. Pipeline parsing, the driver's
// help and its checks of pipeline files all read this list.

#ifndef CORTUNE_SUPPORT_REGISTRY_H
#define CORTUNE_SUPPORT_REGISTRY_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/IR/Analysis.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Function;
class Loop;
} // namespace llvm

namespace cortune {

class PassContext;

/// An integer setting of a pass. Switches range from 0 to 1.
struct Parameter {
  llvm::StringLiteral Name;
  int Default;
  int Min;
  int Max;
  llvm::StringLiteral Help;
  /// Another value gives up a promise, so the tuner does not try one unasked.
  bool IsOptIn = false;
};

/// Declares a pass that results depend on. Every pass needs all of these, so
/// they are off only where the whole plugin is.
struct Required {};

/// Describes a pass. Defining a global of this type registers it.
struct PassInfo {
  using RunFunction = llvm::PreservedAnalyses (*)(PassContext &);

  /// Machine passes give no \p Run: the code generator calls them.
  PassInfo(llvm::StringLiteral Name, llvm::StringLiteral Summary,
           std::initializer_list<const Parameter *> Parameters,
           RunFunction Run = nullptr);
  PassInfo(Required, llvm::StringLiteral Name, llvm::StringLiteral Summary,
           RunFunction Run = nullptr);

  bool isMachinePass() const { return Run == nullptr; }

  llvm::StringLiteral Name;
  llvm::StringLiteral Summary;
  llvm::SmallVector<const Parameter *> Parameters;
  RunFunction Run;
  bool IsRequired = false;
};

/// Every registered pass, ordered by name.
llvm::ArrayRef<const PassInfo *> allPasses();

/// The pass called \p Name, or null.
const PassInfo *findPass(llvm::StringRef Name);

/// The values of one pass's parameters.
class Settings {
public:
  explicit Settings(const PassInfo &Pass) : Pass(&Pass) {}

  /// Applies text such as `latency=200;line=32`, `on` or `off`.
  llvm::Error apply(llvm::StringRef Text);

  /// These settings, overridden by `-cortune-set` and then by the attribute of
  /// \p F that is named after the pass. They come back disabled if \p F is
  /// `optnone` or is not compiled for ARMv7-A. Those of a required pass stay
  /// enabled as long as those of any pass are.
  Settings forFunction(const llvm::Function &F) const;

  /// These settings, overridden by what a pipeline has set for \p L.
  Settings forLoop(const llvm::Loop &L) const;

  const PassInfo &pass() const { return *Pass; }
  bool enabled() const { return Enabled; }
  int operator[](const Parameter &Wanted) const;

private:
  llvm::Error applyOne(llvm::StringRef Item);
  Settings overriddenFor(const llvm::Function &F) const;

  const PassInfo *Pass;
  bool Enabled = true;
  llvm::SmallVector<std::pair<const Parameter *, int>> Values;
};

} // namespace cortune

#endif
