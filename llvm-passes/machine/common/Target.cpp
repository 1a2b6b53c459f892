#include "machine/common/Target.h"

#include "llvm/CodeGen/LivePhysRegs.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace cortune::machine {
namespace {

bool usesThumb(const TargetSubtargetInfo &Subtarget) {
  // checkFeatures would parse its argument anew for each function.
  const auto Features = Subtarget.getAllProcessorFeatures();
  const auto *Mode = lower_bound(Features, StringRef("thumb-mode"));
  return Subtarget.hasFeature(Mode->Value);
}

} // namespace

Target::Target(MachineFunction &MF)
    : MF(MF), MRI(MF.getRegInfo()), TII(*MF.getSubtarget().getInstrInfo()),
      TRI(*MF.getSubtarget().getRegisterInfo()), Regs(Registers::of(TRI)),
      Cpu(Core::of(MF.getFunction(), MF.getSubtarget().getCPU())),
      Opcodes(OpcodeTimings::of(Cpu)), IsThumb(usesThumb(MF.getSubtarget())) {}

unsigned Target::opcode(StringRef Name) const {
  static const StringMap<unsigned> ByName = [&] {
    StringMap<unsigned> All;
    for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode)
      All[TII.getName(Opcode)] = Opcode;
    return All;
  }();
  return ByName.lookup(Name);
}

SlotMask Target::reservedSlots() const {
  SlotMask Reserved = 0;
  for (const StringRef Kind : {"GPR", "DPR"})
    for (const MCRegister Reg : Regs.named(Kind))
      if (MRI.isReserved(Reg))
        Reserved |= Regs.slots(Reg);
  return Reserved;
}

SlotMask Target::unsavedSlots(const MachineBasicBlock *Ignored) const {
  const auto IsWritten = [&](MCRegister Reg) {
    for (MCRegAliasIterator Alias(Reg, &TRI, true); Alias.isValid(); ++Alias)
      for (const MachineInstr &MI : MRI.def_instructions(*Alias))
        if (MI.getParent() != Ignored)
          return true;
    return false;
  };
  SlotMask Unsaved = 0;
  for (const MCPhysReg *Reg = MRI.getCalleeSavedRegs(); *Reg != 0; ++Reg)
    if (!IsWritten(*Reg))
      Unsaved |= Regs.slots(*Reg);
  return Unsaved;
}

SlotMask Target::liveInSlots(const MachineBasicBlock &Block) const {
  SlotMask Live = 0;
  for (const auto &In : Block.liveins())
    Live |= Regs.slots(In.PhysReg);
  return Live;
}

SlotMask Target::slotsOf(const LivePhysRegs &Live) const {
  SlotMask Slots = 0;
  for (const MCPhysReg Reg : Live)
    Slots |= Regs.slots(Reg);
  return Slots;
}

void Target::repairLiveness(MachineBasicBlock &Block) const {
  SlotMask Defined = liveInSlots(Block);
  for (MachineInstr &MI : Block) {
    if (MI.isDebugInstr())
      continue;
    for (MachineOperand &Use : MI.all_uses())
      if (Use.getReg() && !MRI.isReserved(Use.getReg()) &&
          (Regs.slots(Use.getReg()) & Defined) == 0 &&
          (Regs.slots(Use.getReg()) & (VectorSlots | CoreSlots)) != 0)
        Use.setIsUndef();
    for (const MachineOperand &Def : MI.all_defs())
      Defined |= Regs.slots(Def.getReg());
  }
  recomputeLivenessFlags(Block);
}

int64_t conditionOf(const MachineInstr &MI) {
  const int Index = MI.findFirstPredOperandIdx();
  return Index < 0 ? Always : MI.getOperand(Index).getImm();
}

} // namespace cortune::machine
