// The stretches of a block between instructions that nothing may cross.

#ifndef CORTUNE_MACHINE_COMMON_REGION_H
#define CORTUNE_MACHINE_COMMON_REGION_H

#include "machine/common/Body.h"
#include "machine/common/Checker.h"

namespace cortune::machine {

class Region {
public:
  using Iterator = llvm::MachineBasicBlock::iterator;

  Region(const Target &T, llvm::MachineBasicBlock &Block, Iterator Begin,
         Iterator End, SlotMask LiveOut);

  llvm::MachineBasicBlock &block() const { return Block; }
  llvm::ArrayRef<Operation> operations() const { return Given.Operations; }
  Body body(llvm::BatchAAResults &Aliases);

  // These two follow a call of body(). They change nothing and return false if
  // the checker finds a difference.

  /// Puts its operations, none of which is a copy, in \p Order.
  bool reorder(llvm::ArrayRef<unsigned> Order);
  /// Puts \p Code in place of its instructions.
  bool replace(llvm::ArrayRef<Instance> Code);
  bool hasChanged() const { return Changed; }

private:
  /// The debug instructions that follow each of the others.
  using Followers = llvm::DenseMap<const llvm::MachineInstr *,
                                   llvm::SmallVector<llvm::MachineInstr *, 1>>;
  Followers findFollowers() const;
  bool isSame(std::vector<Instance> Code) const;

  const Target &T;
  llvm::MachineBasicBlock &Block;
  Iterator Begin;
  Iterator End;
  SourceCode Given;
  bool Changed = false;
};

/// Calls \p Change on each region of two to \p MaxSize operations, unless
/// \p Block is a pipelined kernel, and then repairs the liveness flags.
void changeRegions(const Target &T, llvm::MachineBasicBlock &Block,
                   unsigned MaxSize, llvm::function_ref<void(Region &)> Change);

} // namespace cortune::machine

#endif
