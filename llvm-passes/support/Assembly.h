// Inline assembly that hides a value from the optimiser, or holds code in
// place.

#ifndef CORTUNE_SUPPORT_ASSEMBLY_H
#define CORTUNE_SUPPORT_ASSEMBLY_H

#include "llvm/IR/IRBuilder.h"

namespace cortune {

/// The text of the assembly that `opaque` emits.
constexpr llvm::StringLiteral OpaqueText = "@ opaque";
/// The same, for `ownCopy`. The comment tells it from a user's.
constexpr llvm::StringLiteral OwnCopyText = "mov $0, $1 @ own copy";

/// \p Register, with its value hidden until instructions have been selected.
llvm::Value *opaque(llvm::IRBuilder<> &Builder, llvm::Value *Register);

/// \p Word in a register of its own, which stays there if the original is
/// spilled.
llvm::Value *ownCopy(llvm::IRBuilder<> &Builder, llvm::Value *Word);

/// Calls assembly that no memory access and no other such call may cross.
llvm::CallInst *barrier(llvm::IRBuilder<> &Builder, llvm::Type *Result,
                        llvm::StringRef Text, std::string Constraints,
                        llvm::ArrayRef<llvm::Value *> Inputs);

/// \p Register after a barrier, above which nothing computed from it can move.
llvm::Value *notBefore(llvm::IRBuilder<> &Builder, llvm::Value *Register);

/// A barrier below which nothing that \p Register is computed from can move.
void notAfter(llvm::IRBuilder<> &Builder, llvm::Value *Register);

} // namespace cortune

#endif
