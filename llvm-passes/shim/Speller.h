// Spells values of the IR as the source would, such as `s->buf[i]`, from the
// variables and types in the debug information.

#ifndef CORTUNE_SHIM_SPELLER_H
#define CORTUNE_SHIM_SPELLER_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/JSON.h"

namespace cortune {

class Speller {
public:
  enum class Style : uint8_t {
    /// Whole expressions: `(a[i] * gain) >> 8`.
    Source,
    /// The same, with `...` for what the source has no name for.
    Prose,
    /// One operation, on values with names of their own: `t4 * gain.2`.
    ThreeAddress
  };

  Speller(const llvm::Function &F, Style Chosen);

  /// The variable that holds \p V, or a temporary's name.
  std::string name(const llvm::Value &V) const;
  /// What \p I computes or does.
  std::string operation(const llvm::Instruction &I) const;
  /// The object that \p Address points to.
  std::string place(const llvm::Value &Address) const;
  /// The operator of \p I, such as `+`, or the function that it calls.
  static std::string symbol(const llvm::Instruction &I);

private:
  struct Typed {
    std::string Text;
    const llvm::DIType *Type = nullptr;
  };

  void noteVariables(const llvm::Instruction &I);
  Typed value(const llvm::Value &V, unsigned Depth) const;
  Typed object(const llvm::Value &Address, unsigned Depth) const;
  std::string operation(const llvm::Instruction &I, unsigned Depth) const;

  Style Chosen;
  const llvm::DataLayout &Layout;
  /// The variable that each value is, or for an `alloca`, points to.
  llvm::DenseMap<const llvm::Value *, const llvm::DIVariable *> Variables;
  llvm::DenseMap<const llvm::Value *, std::string> Names;
};

/// The place of some code and of the calls that inlined it, innermost first.
llvm::json::Array framesOf(const llvm::DILocation *Location);

} // namespace cortune

#endif
