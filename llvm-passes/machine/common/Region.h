// The stretches of a block between instructions that nothing may cross.

#ifndef CORTUNE_MACHINE_COMMON_REGION_H
#define CORTUNE_MACHINE_COMMON_REGION_H

#include "machine/common/Body.h"

namespace cortune::machine {

class Region {
public:
  using Iterator = llvm::MachineBasicBlock::iterator;

  Region(const Target &T, llvm::MachineBasicBlock &Block, Iterator Begin,
         Iterator End, SlotMask LiveOut);

  llvm::MachineBasicBlock &block() const { return Block; }
  llvm::ArrayRef<Operation> operations() const { return Operations; }
  Body body(llvm::BatchAAResults &Aliases) const;

  /// Puts the instructions of \p Code, its body, in \p Order. Debug values
  /// follow the instruction that they followed.
  void reorder(const Body &Code, llvm::ArrayRef<unsigned> Order);
  bool hasChanged() const { return Changed; }

private:
  const Target &T;
  llvm::MachineBasicBlock &Block;
  Iterator Begin;
  Iterator End;
  SlotMask LiveOut;
  std::vector<Operation> Operations;
  bool Changed = false;
};

/// Calls \p Change on each region of two to \p MaxSize operations, unless
/// \p Block is a pipelined kernel, and then repairs the liveness flags.
void changeRegions(const Target &T, llvm::MachineBasicBlock &Block,
                   unsigned MaxSize, llvm::function_ref<void(Region &)> Change);

} // namespace cortune::machine

#endif
