// The function being compiled, with what is known of its processor.

#ifndef CORTUNE_MACHINE_COMMON_TARGET_H
#define CORTUNE_MACHINE_COMMON_TARGET_H

#include "machine/common/Registers.h"
#include "machine/common/Timing.h"
#include "llvm/CodeGen/LivePhysRegs.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"

namespace cortune::machine {

/// The condition code of an instruction that always runs.
constexpr int64_t Always = 14;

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
    return Cpu.ofOpcode(Opcode, TII);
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
  const CoreTimings &Cpu;
  bool IsThumb;
};

/// The condition code under which \p MI runs.
int64_t conditionOf(const llvm::MachineInstr &MI);

/// True if two conditions are equal or opposite, so that one IT covers both.
inline bool shareItBlock(int64_t A, int64_t B) { return (A | 1) == (B | 1); }

/// Follows how Thumb-2 instructions fall into IT blocks.
class ItState {
public:
  static constexpr unsigned MaxLength = 4;

  bool needsIt(int64_t Condition) const {
    return Condition != Always &&
           (!shareItBlock(Condition, Open) || Length == MaxLength);
  }

  void pass(int64_t Condition, bool SetsFlags) {
    Length = needsIt(Condition) ? 1 : Length + 1;
    Open = SetsFlags ? Always : Condition;
  }

private:
  int64_t Open = Always;
  unsigned Length = 0;
};

} // namespace cortune::machine

#endif
