// The guard that makes NEON's floating point exact, around a vector loop or a
// packed scalar one.
//
// NEON flushes denormals, but raises FPSCR's IDC or UFC flag whenever it does.
// So a strip of iterations runs on NEON with both flags clear. If either is set
// afterwards, the strip is undone and the scalar loop takes over.

#ifndef CORTUNE_PLAN_EMIT_FLOATGUARD_H
#define CORTUNE_PLAN_EMIT_FLOATGUARD_H

#include "support/FloatStatus.h"
#include "support/StackBuffer.h"

namespace cortune::plan {

class FloatGuard {
public:
  /// Clears \p Flags, which make a strip fail, in the present \p Status. Takes
  /// \p BufferBytes of stack for what the strips save. Without a status there
  /// are strips, but none fails.
  FloatGuard(llvm::IRBuilder<> &Builder, llvm::Value *Status, unsigned Flags,
             unsigned BufferBytes);

  llvm::Value *buffer() const { return Buffer; }
  /// The iterations before the present strip.
  llvm::Value *done() const { return Done; }

  /// Starts a loop over strips, until \p Iterations are done. Each of \p
  /// Carries becomes a phi. Without this there is one strip.
  void repeat(llvm::Value *Iterations, llvm::ArrayRef<llvm::Value **> Carries);

  struct Strip {
    llvm::Value *Length;
    /// All that it leaves which NEON may have computed.
    llvm::ArrayRef<llvm::Value *> Results;
    /// The next values of the carries.
    llvm::ArrayRef<llvm::Value *> Carries;
    /// Further bits of FPSCR that make it fail.
    unsigned FailsOn = 0;
    /// If set, it also fails where this is true.
    llvm::Value *Doubt = nullptr;
    /// NEON ran the operations of the source, and no others.
    bool IsLiteral = true;
    /// Emits what follows a strip that has passed.
    llvm::function_ref<void()> Commit = {};
  };

  /// Checks a strip. Afterwards the builder is where all strips have passed.
  /// Returns the open block in which \p Undo has taken back one that failed, if
  /// any can.
  llvm::BasicBlock *end(const Strip &Ended, llvm::function_ref<void()> Undo);

private:
  /// Returns the status, and sets \p Undone.
  llvm::Value *check(const Strip &Ended, llvm::function_ref<void()> Undo,
                     llvm::BasicBlock *&Undone);

  llvm::IRBuilder<> &Builder;
  unsigned Flags;
  /// What the source would have before the strip, the caller's flags included.
  llvm::Value *Status;
  llvm::Value *Done;
  llvm::Value *Total = nullptr;
  /// The carries, then Done and Status.
  llvm::SmallVector<llvm::PHINode *> Phis;
  StackBuffer Space;
  llvm::Value *Buffer = nullptr;
};

} // namespace cortune::plan

#endif
