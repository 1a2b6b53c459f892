// Finds the loops that are one block, and replaces one by its pipeline.

#ifndef CORTUNE_MACHINE_MODULO_REWRITE_H
#define CORTUNE_MACHINE_MODULO_REWRITE_H

#include "machine/modulo/Expansion.h"

namespace cortune::machine {

struct BlockLoop {
  static std::optional<BlockLoop> of(const Target &T,
                                     llvm::MachineBasicBlock &Block);

  llvm::MachineBasicBlock *Block;
  llvm::MachineBasicBlock *Exit;
  llvm::MachineInstr *Branch;
  /// The condition for another iteration, and how likely it is.
  llvm::SmallVector<llvm::MachineOperand, 2> Stay;
  llvm::BranchProbability StayOdds;
};

void rewrite(const Target &T, const BlockLoop &Loop,
             llvm::ArrayRef<Piece> Pieces);

} // namespace cortune::machine

#endif
