// A part of a function that can run as a function of its own:
//
//   i32 part(ptr buffer)
//
// It reads its inputs from the buffer, writes there the values that the phis
// after its exit need, and returns the number of that exit. The same form
// serves a loop that is entered while it runs and a cold region that is left
// out. Both sides derive the layout from the same blocks, so they agree.
#ifndef CORTUNE_SHIM_JIT_PART_H
#define CORTUNE_SHIM_JIT_PART_H

#include "shim/jit/Program.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"

namespace cortune::jit {

struct Part {
  struct Exit {
    /// The phis whose value comes through the buffer.
    llvm::SmallVector<llvm::PHINode *> Outputs;
    /// The others, each with the value from outside that it always gets.
    llvm::SmallVector<std::pair<llvm::PHINode *, llvm::Value *>> Passed;
  };

  /// The first of \p Indices is the block where it starts. Its values may
  /// leave it only through phis.
  Part(const Source &Function, CortuneList Indices);

  /// The phis of its first block, and what it uses of the code before it.
  llvm::SetVector<llvm::Value *> Inputs;
  /// The addresses at fixed offsets from inputs that it uses, each after its
  /// base. They are computed again, or each would take a register throughout.
  llvm::SetVector<llvm::Instruction *> Derived;
  /// By the block that follows.
  llvm::MapVector<llvm::BasicBlock *, Exit> Exits;

private:
  void take(llvm::Value *V);
};

/// Reads or writes values one after the other, from the start of a buffer.
class Cursor {
public:
  static constexpr llvm::Align Alignment = llvm::Align::Constant<8>();

  Cursor(llvm::IRBuilder<> &Builder, llvm::Value *Buffer)
      : Builder(Builder), Buffer(Buffer) {}

  llvm::Value *read(llvm::Type *Type) {
    return Builder.CreateAlignedLoad(Type, next(Type), Alignment);
  }
  void write(llvm::Value *Value) {
    Builder.CreateAlignedStore(Value, next(Value->getType()), Alignment);
  }
  uint64_t used() const { return Used; }

private:
  llvm::Value *next(llvm::Type *Type);

  llvm::IRBuilder<> &Builder;
  llvm::Value *Buffer;
  uint64_t Used = 0;
};

} // namespace cortune::jit

#endif
