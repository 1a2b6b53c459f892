// cortune-unindex: undoes write-back that needed a copy of its base.
//
//   mov  r0, r10               add  r0, r10, r2
//   ldrb r7, [r0, r2]!    ->   ldrb r7, [r10, r2]
//
// Instruction selection uses write-back even if the old address is still
// wanted. The copy then costs what the add would have, and the access has to
// wait for it.

#include "machine/common/MachinePass.h"
#include "machine/common/Operation.h"
#include "machine/common/Step.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// Instructions between the copy and the access, at most.
constexpr unsigned MaxDistance = 16;

/// An access without its write-back.
struct Plain {
  unsigned Opcode = 0;
  /// What follows the base register.
  SmallVector<MachineOperand, 2> Address;
  Step By;
};

MachineOperand constant(int64_t Value) {
  return MachineOperand::CreateImm(Value);
}

/// \p Offset holds the operands between the base and the condition.
Plain plainCore(const Target &T, StringRef Name,
                ArrayRef<MachineOperand> Offset) {
  const bool IsPre = Name.contains("_PRE");
  const StringRef Root = Name.take_front(Name.find('_'));
  const auto Named = [&](StringRef Suffix) {
    return T.opcode((Root + Suffix).str());
  };
  const int64_t Number = Offset.back().getImm();
  if (Offset.size() == 1) {
    const StringRef Suffix = T.IsThumb && IsPre && Number < 0 ? "i8" : "i12";
    return {
        Named(Suffix), {constant(IsPre ? Number : 0)}, Step::ofBytes(Number)};
  }
  const bool IsNarrow = Name.ends_with("_PRE") || Name.ends_with("_POST");
  const Step By = Step::decode(Offset.front().getReg(), Number, IsNarrow);
  if (IsPre)
    return {Named(IsNarrow ? "" : "rs"), to_vector<2>(Offset), By};
  if (IsNarrow)
    return {Named(""), {useOf(Register()), constant(0)}, By};
  return {Named("i12"), {constant(0)}, By};
}

Plain plainNeon(const Target &T, StringRef Name, const Timing &Time,
                ArrayRef<MachineOperand> AfterBase) {
  const bool IsFixed = Name.consume_back("_fixed");
  if ((!IsFixed && !Name.consume_back("_register")) ||
      !(Name.consume_back("wb") || Name.consume_back("WB")) ||
      Time.Name.contains("lane"))
    return {};
  return {T.opcode(Name),
          {AfterBase.front()},
          IsFixed ? Step::ofBytes(Time.Bytes)
                  : Step{.By = AfterBase[1].getReg()}};
}

/// The copy that gives \p Access its \p Base for no other purpose.
MachineInstr *copyOfBase(const Target &T, MachineInstr &Access, Register Base) {
  SlotMask Written = 0;
  unsigned Distance = 0;
  for (MachineInstr *MI = Access.getPrevNode(); MI && Distance < MaxDistance;
       MI = MI->getPrevNode()) {
    if (MI->isDebugInstr())
      continue;
    if (isBarrier(T, *MI) || MI->readsRegister(Base, &T.TRI))
      return nullptr;
    if (MI->modifiesRegister(Base, &T.TRI)) {
      if (!MI->isCopy() || MI->getNumOperands() != 2 ||
          MI->getOperand(0).getReg() != Base)
        return nullptr;
      const Register Source = MI->getOperand(1).getReg();
      const bool Lasts = (T.Regs.slots(Source) & CoreSlots & ~Written) != 0;
      return Lasts && !T.MRI.isReserved(Source) ? MI : nullptr;
    }
    for (const MachineOperand &Def : MI->all_defs())
      Written |= T.Regs.slots(Def.getReg());
    ++Distance;
  }
  return nullptr;
}

bool unindex(const Context &Pass, MachineInstr &Old) {
  const Target &T = Pass.target();
  if (!Old.mayLoadOrStore() || Old.getNumExplicitDefs() == 0)
    return false;
  const unsigned Updated = Old.getNumExplicitDefs() - 1;
  const MachineOperand &Pointer = Old.getOperand(Updated);
  const Timing *Time = T.timing(Old.getOpcode());
  if (!Pointer.isTied() || !Time || Time->IsList || Old.hasOrderedMemoryRef() ||
      Time->Name.ends_with("double") || conditionOf(Old) != Always ||
      (T.Regs.slots(Pointer.getReg()) & CoreSlots) == 0 ||
      count_if(Old.all_uses(), [&](const MachineOperand &Use) {
        return Use.getReg() == Pointer.getReg();
      }) != 1)
    return false;
  MachineInstr *Copy = copyOfBase(T, Old, Pointer.getReg());
  if (!Copy)
    return false;

  const unsigned Base = Old.findTiedOperandIdx(Updated);
  const ArrayRef<MachineOperand> All(Old.operands_begin(), Old.operands_end());
  const unsigned Condition = Old.findFirstPredOperandIdx();
  const Plain New =
      Time->isCoreMemory()
          ? plainCore(T, T.name(Old), All.slice(Base + 1, Condition - Base - 1))
          : plainNeon(T, T.name(Old), *Time, All.drop_front(Base + 1));
  const Register Source = Copy->getOperand(1).getReg();
  if (New.Opcode == 0 || !New.By.buildAdd(T, Old, Pointer.getReg(), Source)) {
    Pass.declined(*Old.getParent(), Reason::NoPattern,
                  "a copied base stays: no add and plain access can replace " +
                      T.name(Old));
    return false;
  }

  const unsigned Rest =
      Time->isCoreMemory() ? Condition : Base + (New.By.By ? 3 : 2);
  BuildMI(*Old.getParent(), Old, MIMetadata(Old), T.TII.get(New.Opcode))
      .add(All.take_front(Updated))
      .add(All.slice(Updated + 1, Base - Updated - 1))
      .addReg(Source)
      .add(New.Address)
      .add(All.drop_front(Rest))
      .cloneMemRefs(Old)
      .setMIFlags(Old.getFlags());
  forgetDebugValues(*Copy, Old, Pointer.getReg());
  Copy->eraseFromParent();
  Old.eraseFromParent();
  return true;
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  if (T.wantsShortEncodings())
    return false;
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF) {
    unsigned Count = 0;
    for (MachineInstr &MI : make_early_inc_range(Block))
      Count += unindex(Pass, MI) ? 1 : 0;
    if (Count == 0)
      continue;
    T.repairLiveness(Block);
    Pass.applied(Block, "Unindexed",
                 Twine(Count) +
                     " accesses no longer wait for a copy of their base");
    Changed = true;
  }
  return Changed;
}

const PassInfo Info("cortune-unindex",
                    "Undoes write-back that needed a copy of its base", {});
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
