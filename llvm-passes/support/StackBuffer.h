// Stack space for what a guard saves, held only while it is needed.
//
// In a function that makes no calls, all guards share one slot of its frame.
// Anywhere else a frame would keep the space through each call, and through
// each level of a recursion, so a guard takes it and gives it back.

#ifndef CORTUNE_SUPPORT_STACKBUFFER_H
#define CORTUNE_SUPPORT_STACKBUFFER_H

#include "llvm/IR/IRBuilder.h"

namespace cortune {

class StackBuffer {
public:
  static constexpr unsigned MaxBytes = 1024;
  /// More would have the stack realigned.
  static constexpr llvm::Align Alignment = llvm::Align::Constant<8>();

  /// False if that is too much, or if the frame pointer that it would take is
  /// the user's.
  static bool canTake(const llvm::Function &F, uint64_t Bytes);

  /// Keeps inlining from changing what holds the space of \p F, and for how
  /// long.
  static void keepFrame(llvm::Function &F);

  /// Returns the space. The builder must not be in the entry block.
  llvm::Value *take(llvm::IRBuilder<> &Builder, unsigned Bytes);
  /// The same for space that no guard shares. It may stay \p InFrame through
  /// calls. Call `keepFrame` if the code stays.
  llvm::Value *takeOwn(llvm::IRBuilder<> &Builder, unsigned Bytes,
                       bool InFrame);
  /// Must follow on every path. Does nothing if nothing was taken.
  void giveBack(llvm::IRBuilder<> &Builder) const;

private:
  llvm::Value *enter(llvm::IRBuilder<> &Builder, llvm::AllocaInst &Place);

  llvm::Value *FormerStack = nullptr;
  llvm::AllocaInst *Slot = nullptr;
};

} // namespace cortune

#endif
