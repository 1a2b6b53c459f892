// Lets the float guard take back a strip of a vector loop.
//
// Stores go ahead before the check. That is harmless, since the source stores
// to the same places, and no address, exit or store depends on a float. What
// the loop also reads is copied to the stack first.

#ifndef CORTUNE_PLAN_EMIT_ROLLBACK_H
#define CORTUNE_PLAN_EMIT_ROLLBACK_H

#include "plan/emit/neon/Stage.h"
#include "plan/ir/Plan.h"
#include "support/StackBuffer.h"

namespace cortune::plan {

class Rollback {
public:
  using Invariants = llvm::function_ref<llvm::Value *(const llvm::SCEV *)>;

  /// \p MayOverwrite tells at run time whether stores hit other walks' data.
  Rollback(const Plan &P, unsigned MaxStrip, llvm::Value *MayOverwrite,
           Invariants ValueOf, llvm::IRBuilder<> &Builder);

  /// The most iterations that a strip may take; 0 if one can take them all.
  unsigned stripLength() const { return Length; }
  /// True if strips must start short, as a lost one would cost too much.
  bool isCautious() const;

  unsigned bufferBytes() const;
  void useBuffer(llvm::Value *Buffer);

  /// Begins a strip. The carries pass through, so that nothing computed from
  /// them can move above this point.
  llvm::SmallVector<Backup> begin(llvm::Value *First, llvm::Value *Count,
                                  PhiValues &Carries);
  /// Restores the memory.
  void undo(llvm::Value *First, llvm::Value *Count);

private:
  struct Saved {
    const Walk *Of;
    llvm::Value *Buffer = nullptr;
  };

  unsigned bytesOf(const Saved &Copy) const;
  llvm::Value *copyStart(const Saved &Copy, llvm::Value *First);
  void copy(const Saved &Copy, llvm::Value *First, llvm::Value *Count,
            bool Restores);

  const Plan &P;
  llvm::Value *MayOverwrite;
  Invariants ValueOf;
  llvm::IRBuilder<> &Builder;
  unsigned Length = 0;
  /// The iterations that each copy has room for.
  unsigned Capacity = 0;
  llvm::SmallVector<Saved, 2> Copies;
};

} // namespace cortune::plan

#endif
