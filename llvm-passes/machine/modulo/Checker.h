// Checks a pipelined loop against the loop that it is to replace.

#ifndef CORTUNE_MACHINE_MODULO_CHECKER_H
#define CORTUNE_MACHINE_MODULO_CHECKER_H

#include "machine/modulo/Expansion.h"

namespace cortune::machine {

/// A loop as the register allocator left it.
struct SourceLoop {
  std::vector<Operation> Operations;
  std::vector<MemoryOrder> Orders;
  SlotMask LiveOut = 0;
  /// Spill slots that nothing reads afterwards.
  llvm::SmallVector<int> ScratchSlots;
};

/// Fails with the first difference between \p Given and \p Pieces.
llvm::Error checkPipeline(const Registers &Regs, const SourceLoop &Given,
                          llvm::ArrayRef<Piece> Pieces);

} // namespace cortune::machine

#endif
