// An operation with its new registers, ready to become an instruction.

#ifndef CORTUNE_MACHINE_COMMON_INSTANCE_H
#define CORTUNE_MACHINE_COMMON_INSTANCE_H

#include "machine/common/Operation.h"

namespace cortune::machine {

struct Instance {
  static Instance unchanged(const Operation &Op);

  bool isMove() const { return !Op || Op->IsCopy; }

  /// Inserts it before \p Where. Null for a move of a register to itself.
  llvm::MachineInstr *build(const Target &T, llvm::MachineBasicBlock &Block,
                            llvm::MachineBasicBlock::iterator Where) const;

  /// Null for a move that the code did not have.
  const Operation *Op;
  /// One for each operand; a move's are its destination and its source.
  llvm::SmallVector<llvm::MCRegister> Registers;
};

/// A block of new code.
struct Piece {
  std::vector<Instance> Code;
  /// For a piece that ends in the branch: where the loop goes on, and where it
  /// leaves to. Other pieces go on to `Stay`, or else end the code.
  int Stay = None;
  int Leave = None;
  bool IsKernel = false;
};

/// Appends \p Whole or, if it stands for a run of accesses, each of them.
void appendInstances(std::vector<Instance> &Code, Instance Whole);

} // namespace cortune::machine

#endif
