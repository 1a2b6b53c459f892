// The function being compiled, with what is known of its processor.

#ifndef CORTUNE_MACHINE_COMMON_TARGET_H
#define CORTUNE_MACHINE_COMMON_TARGET_H

#include "machine/common/Registers.h"
#include "machine/common/Timing.h"
#include "target/TimedCode.h"
#include "llvm/CodeGen/LivePhysRegs.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"

namespace cortune::machine {

struct Target {
  explicit Target(llvm::MachineFunction &MF);

  /// ARM's headers are not installed, so opcodes are known by their names.
  /// Gives 0 for a name that is no opcode.
  unsigned opcode(llvm::StringRef Name) const;
  llvm::StringRef name(const llvm::MachineInstr &MI) const {
    return TII.getName(MI.getOpcode());
  }

  /// Null if neither core has the instruction.
  const Timing *timing(unsigned Opcode) const {
    return Opcodes.ofOpcode(Opcode, TII);
  }

  /// True for Thumb-2 at -Os and -Oz. Only some registers have short encodings,
  /// and many of those need the flags to be dead.
  bool wantsShortEncodings() const {
    return IsThumb && MF.getFunction().hasOptSize();
  }

  SlotMask reservedSlots() const;

  /// The registers whose use would cost a save and a restore, if \p Ignored did
  /// not use them.
  SlotMask unsavedSlots(const llvm::MachineBasicBlock *Ignored) const;

  SlotMask slotsOf(const llvm::LivePhysRegs &Live) const;
  SlotMask liveInSlots(const llvm::MachineBasicBlock &Block) const;

  /// Rewrites the kill, dead and undef flags of \p Block from its live-ins and
  /// those of its successors.
  void repairLiveness(llvm::MachineBasicBlock &Block) const;

  llvm::MachineFunction &MF;
  llvm::MachineRegisterInfo &MRI;
  const llvm::TargetInstrInfo &TII;
  const llvm::TargetRegisterInfo &TRI;
  const Registers &Regs;
  const Core &Cpu;
  const OpcodeTimings &Opcodes;
  bool IsThumb;
};

/// The condition code under which \p MI runs.
int64_t conditionOf(const llvm::MachineInstr &MI);

} // namespace cortune::machine

#endif
