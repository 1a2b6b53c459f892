#include "machine/common/Registers.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// The slots of a register that is not made of others. ARM's headers are not
/// installed, so registers are known by their names.
SlotMask slotsNamed(StringRef Name) {
  unsigned Number = 0;
  if (!Name.empty() && !Name.drop_front().getAsInteger(10, Number))
    return StringSwitch<SlotMask>(Name.take_front())
        .Case("S", slotBit(Number))
        .Case("D", slotRange(2 * Number, 2))
        .Case("R", slotBit(FirstCoreSlot + Number))
        .Default(0);
  return StringSwitch<SlotMask>(Name)
      .Case("SP", slotBit(StackPointerSlot))
      .Case("LR", slotBit(LinkSlot))
      .Case("PC", slotBit(ProgramCounterSlot))
      .Case("CPSR", slotBit(FlagsSlot))
      .Case("FPSCR_NZCV", slotBit(FloatFlagsSlot))
      .Default(0);
}

} // namespace

Registers::Registers(const TargetRegisterInfo &TRI)
    : Slots(TRI.getNumRegs()), Starts(TRI.getNumRegClasses()),
      Members(TRI.getNumRegClasses()) {
  for (unsigned Reg = 1; Reg < TRI.getNumRegs(); ++Reg)
    for (const MCRegister Part : TRI.subregs_inclusive(Reg))
      Slots[Reg] |= slotsNamed(TRI.getName(Part));
  for (const Class *Kind : TRI.regclasses()) {
    ByName[TRI.getRegClassName(Kind)] = Kind;
    for (const MCRegister Reg : *Kind) {
      if (slots(Reg) == 0)
        continue;
      const unsigned First = firstSlot(slots(Reg));
      Starts[Kind->getID()] |= slotBit(First);
      Members[Kind->getID()][First] = Reg;
    }
  }
}

const Registers &Registers::of(const TargetRegisterInfo &TRI) {
  // Every ARM subtarget shares one static description of the registers.
  static const Registers All(TRI);
  return All;
}

const Registers::Class &Registers::plainClass(unsigned Slot,
                                              unsigned Width) const {
  if (Slot >= FirstCoreSlot)
    return named("GPR");
  if (Width == 1)
    return named("SPR");
  return named(Width == 2 ? "DPR" : "QPR");
}

} // namespace cortune::machine
