// Emits control flow at the end of a block that has no terminator yet.

#ifndef CORTUNE_SUPPORT_BLOCKS_H
#define CORTUNE_SUPPORT_BLOCKS_H

#include "llvm/IR/IRBuilder.h"

namespace cortune {

/// An empty block behind the builder's.
llvm::BasicBlock *newBlock(llvm::IRBuilder<> &Builder, const llvm::Twine &Name);

/// Goes to \p Target if \p Condition, which is unlikely, holds.
void leaveIf(llvm::IRBuilder<> &Builder, llvm::Value *Condition,
             llvm::BasicBlock *Target);

/// A loop of one or more iterations, which later passes leave as it is.
class PlainLoop {
public:
  /// The builder moves into the loop.
  PlainLoop(llvm::IRBuilder<> &Builder, llvm::Value *First,
            const llvm::Twine &Name);

  /// The builder moves behind the loop.
  void repeatWhile(llvm::Value *Condition, llvm::Value *Next);

  llvm::PHINode *Phi;

private:
  llvm::IRBuilder<> &Builder;
};

/// Keeps all later passes from the loop that \p BackEdge closes.
void leaveAlone(llvm::Instruction &BackEdge);

/// Adds a property to the loop that \p BackEdge closes.
void annotate(llvm::Instruction &BackEdge, llvm::StringRef Name,
              std::optional<unsigned> Value = std::nullopt);

/// Gives it the settings that a pipeline has made for the loop with the
/// properties \p Source.
void inheritSettings(llvm::Instruction &BackEdge, const llvm::MDNode *Source);

} // namespace cortune

#endif
