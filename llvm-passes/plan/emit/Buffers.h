// What a strip keeps on the stack.
//
// Plain stores go ahead before the guard's check. That is harmless, since the
// source stores to the same places, and what it still has to read there is
// saved. Stores with a mask wait in a buffer until the strip has passed.

#ifndef CORTUNE_PLAN_EMIT_BUFFERS_H
#define CORTUNE_PLAN_EMIT_BUFFERS_H

#include "plan/emit/Invariants.h"
#include "plan/ir/Plan.h"

namespace cortune::plan {

class Buffers {
public:
  /// \p MayOverwrite tells at run time whether snapshots are needed.
  Buffers(const Plan &P, const Invariants &ValueOf, llvm::Value *MayOverwrite,
          llvm::IRBuilder<> &Builder)
      : P(P), ValueOf(ValueOf), MayOverwrite(MayOverwrite), Builder(Builder) {}

  void place(llvm::Value *Space);

  /// Begins a strip of \p Iterations, the first of which has the number \p
  /// From.
  void begin(llvm::Value *From, llvm::Value *Iterations);
  /// The place in each buffer after \p Done iterations of the strip.
  llvm::SmallVector<llvm::Value *> after(llvm::Value *Done);
  /// Restores the memory.
  void undo();
  /// Makes the stores that have waited.
  void commit();

private:
  /// A buffer of the kernel, with its address.
  struct Placed : Scratch {
    llvm::Value *Start;
  };

  /// A store that has waited: its values, and the place of the first.
  struct Move {
    const Placed *Buffer;
    llvm::Value *From;
    llvm::Value *To;
  };

  llvm::Value *address(const Walk &W, int64_t Offset, llvm::Value *Done);
  llvm::Value *placeIn(const Placed &Buffer, llvm::Value *Done);
  void copy(const Placed &Buffer, bool Restores);
  void storeOne(const Placed &Buffer, llvm::Value *From, llvm::Value *To,
                llvm::Value *Index);
  llvm::Value *onlyValue(const Placed &Buffer);
  void storeAll(const Move &Each);
  void storeEach(llvm::ArrayRef<Move> Stores, llvm::Value *Word);
  void storeSet(llvm::ArrayRef<Move> Stores, llvm::Value *Word);
  void commit(const Placed &Mask);

  const Plan &P;
  const Invariants &ValueOf;
  llvm::Value *MayOverwrite;
  llvm::IRBuilder<> &Builder;
  llvm::SmallVector<Placed, 2> All;
  llvm::Value *First = nullptr;
  llvm::Value *Count = nullptr;
};

} // namespace cortune::plan

#endif
