// Checks a pipelined loop against the loop that it is to replace.

#ifndef CORTUNE_MACHINE_MODULO_CHECKER_H
#define CORTUNE_MACHINE_MODULO_CHECKER_H

#include "machine/modulo/Expansion.h"

namespace cortune::machine {

/// Fails with the first difference between \p Original and \p Pieces.
llvm::Error checkPipeline(const Registers &Regs,
                          llvm::ArrayRef<Operation> Original,
                          llvm::ArrayRef<MemoryOrder> Orders, SlotMask LiveOut,
                          llvm::ArrayRef<Piece> Pieces);

} // namespace cortune::machine

#endif
