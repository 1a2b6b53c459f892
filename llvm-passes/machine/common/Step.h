// What a pointer is advanced by, as an add or as an access's write-back.

#ifndef CORTUNE_MACHINE_COMMON_STEP_H
#define CORTUNE_MACHINE_COMMON_STEP_H

#include "machine/common/Target.h"

namespace cortune::machine {

struct Step {
  static Step ofBytes(int64_t Signed) {
    return {{}, Signed < 0 ? -Signed : Signed, Signed < 0};
  }

  /// From the offset of an ARM load or store. Halfwords and signed bytes have
  /// the narrow form.
  static Step decode(llvm::Register By, int64_t Encoded, bool IsNarrow);
  /// Fails if the amount is too large.
  std::optional<int64_t> encode(bool IsNarrow) const;

  /// Puts `To = From + step` before \p Where, if one instruction can do that.
  bool buildAdd(const Target &T, llvm::MachineInstr &Where, llvm::Register To,
                llvm::Register From) const;

  /// The register that is added, if the step is no constant.
  llvm::Register By;
  /// The constant, or the amount by which the register is shifted.
  int64_t Amount = 0;
  bool Subtracts = false;
  /// LLVM's number for the kind of shift; 0 for none.
  int64_t Shift = 0;
};

inline llvm::MachineOperand useOf(llvm::Register Reg) {
  return llvm::MachineOperand::CreateReg(Reg, /*isDef=*/false);
}

/// Between \p First and \p Last, \p Reg no longer holds what it did.
void forgetDebugValues(llvm::MachineInstr &First, llvm::MachineInstr &Last,
                       llvm::Register Reg);

} // namespace cortune::machine

#endif
