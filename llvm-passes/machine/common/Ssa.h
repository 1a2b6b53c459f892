// Small helpers for the passes that run before register allocation.

#ifndef CORTUNE_MACHINE_COMMON_SSA_H
#define CORTUNE_MACHINE_COMMON_SSA_H

#include "machine/common/Target.h"

namespace cortune::machine {

/// The instruction that computes the whole of \p Reg, past any copies. Null for
/// a physical register.
inline llvm::MachineInstr *producerOf(const Target &T, llvm::Register Reg) {
  llvm::MachineInstr *Def = Reg.isVirtual() ? T.MRI.getVRegDef(Reg) : nullptr;
  return Def && Def->isFullCopy() ? producerOf(T, Def->getOperand(1).getReg())
                                  : Def;
}

/// Gives each virtual register of \p MI a class that its operand takes.
inline void constrainOperands(const Target &T, llvm::MachineInstr &MI) {
  for (const llvm::MachineOperand &MO : MI.explicit_operands())
    if (MO.isReg() && MO.getReg().isVirtual() && MO.getSubReg() == 0)
      if (const auto *Class =
              T.TII.getRegClass(MI.getDesc(), MO.getOperandNo()))
        T.MRI.constrainRegClass(MO.getReg(), Class);
}

} // namespace cortune::machine

#endif
