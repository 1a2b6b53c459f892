// Takes back the spills of a loop.

#ifndef CORTUNE_MACHINE_MODULO_UNSPILL_H
#define CORTUNE_MACHINE_MODULO_UNSPILL_H

#include "machine/common/Body.h"

namespace cortune::machine {

/// The spill slots that only hand a value on within an iteration of the loop
/// made of \p Operations, and that nothing reads from \p Exit on.
llvm::SmallVector<int> findScratchSlots(llvm::ArrayRef<Operation> Operations,
                                        const llvm::MachineBasicBlock &Exit);

/// \p Code with the values of \p Slots in registers, without needless copies,
/// and in an order that needs few registers.
Body unspilled(const Target &T, Body Code, llvm::ArrayRef<int> Slots);

} // namespace cortune::machine

#endif
