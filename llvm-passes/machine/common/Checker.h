// Checks new code against the loop or the region that it is to replace.

#ifndef CORTUNE_MACHINE_COMMON_CHECKER_H
#define CORTUNE_MACHINE_COMMON_CHECKER_H

#include "machine/common/Instance.h"
#include "machine/common/Memory.h"

namespace cortune::machine {

/// Code as the register allocator left it.
struct SourceCode {
  std::vector<Operation> Operations;
  std::vector<MemoryOrder> Orders;
  SlotMask LiveOut = 0;
  /// Spill slots that nothing reads afterwards.
  llvm::SmallVector<int> ScratchSlots;
};

/// Fails with the first difference between \p Given and \p Pieces.
llvm::Error checkSame(const Registers &Regs, const SourceCode &Given,
                      llvm::ArrayRef<Piece> Pieces);

} // namespace cortune::machine

#endif
