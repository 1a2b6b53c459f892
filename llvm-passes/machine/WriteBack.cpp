// cortune-writeback: folds a pointer's step into the last access through it.
//
//   ldrh r0, [r1]           ldrh r0, [r1], r4
//   ...                ->   ...
//   add  r1, r1, r4
//
// Instruction selection misses this when the add began in another block or has
// other readers, and LLVM's later folding wants neighbours and a step of the
// access's size. It runs after cortune-modulo: an add on its own can start the
// next iteration early, and one that is part of a store cannot.

#include "machine/common/MachinePass.h"
#include "machine/common/Operation.h"
#include "machine/common/Step.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// Instructions between an access and its step, at most.
constexpr unsigned MaxDistance = 32;

/// What \p MI adds to the register that it writes.
std::optional<Step> stepOf(const Target &T, const MachineInstr &MI) {
  StringRef Name = T.name(MI);
  Name.consume_front("t2");
  if (!is_contained({"ADDri", "ADDrr", "SUBri", "SUBrr"}, Name) ||
      conditionOf(MI) != Always || range_size(MI.all_defs()) != 1 ||
      !MI.getOperand(1).isReg())
    return std::nullopt;
  const Register Pointer = MI.getOperand(0).getReg();
  Step Found{{}, 0, Name.starts_with("SUB")};
  const MachineOperand *Base = &MI.getOperand(1);
  const MachineOperand *Amount = &MI.getOperand(2);
  if (Name == "ADDrr" && Amount->getReg() == Pointer)
    std::swap(Base, Amount);
  if (Amount->isImm())
    Found.Amount = Amount->getImm();
  else if (Amount->isReg() && !T.MRI.isReserved(Amount->getReg()))
    Found.By = Amount->getReg();
  if (Base->getReg() != Pointer || Found.By == Pointer ||
      T.MRI.isReserved(Pointer) || (!Found.By && Found.Amount <= 0))
    return std::nullopt;
  return Found;
}

/// An access's form with write-back.
struct Form {
  unsigned Opcode;
  /// The operands to keep after the base, and those to add after them.
  unsigned Kept;
  SmallVector<MachineOperand, 2> Offset;
};

/// \p Base is the index of the base register, which the offset follows.
std::optional<Form> coreForm(const Target &T, const MachineInstr &MI,
                             unsigned Base, const Step &By) {
  const auto IsZero = [&](unsigned Index) {
    const MachineOperand &MO = MI.getOperand(Index);
    return MO.isReg() ? !MO.getReg() : MO.isImm() && MO.getImm() == 0;
  };
  StringRef Name = T.name(MI);
  const bool IsNarrow = is_contained({"LDRH", "LDRSH", "LDRSB", "STRH"}, Name);
  const std::optional<int64_t> Offset = By.encode(IsNarrow || T.IsThumb);
  if ((!IsNarrow && !Name.consume_back("i12")) || !Offset ||
      !IsZero(Base + 1) || (IsNarrow && !IsZero(Base + 2)) ||
      (T.IsThumb && By.By))
    return std::nullopt;
  const auto Named = [&](StringRef Suffix) {
    return T.opcode((Name + "_POST" + Suffix).str());
  };
  if (T.IsThumb)
    return Form{
        Named(""),
        0,
        {MachineOperand::CreateImm(By.Subtracts ? -By.Amount : By.Amount)}};
  const StringRef WordSuffix = By.By ? "_REG" : "_IMM";
  return Form{Named(IsNarrow ? "" : WordSuffix),
              0,
              {useOf(By.By), MachineOperand::CreateImm(*Offset)}};
}

std::optional<Form> neonForm(const Target &T, const MachineInstr &MI,
                             const Timing &Time, const Step &By) {
  // The timings do not give the size of a single lane.
  const bool IsWhole = !Time.Name.contains("lane");
  if (By.Subtracts || (!By.By && (!IsWhole || By.Amount != Time.Bytes)))
    return std::nullopt;
  const StringRef Name = T.name(MI);
  const StringRef Kind = By.By ? "_register" : "_fixed";
  for (const StringRef Infix : {"wb", "WB"})
    if (const unsigned Opcode = T.opcode((Name + Infix + Kind).str())) {
      Form Found{Opcode, 1, {}};
      if (By.By)
        Found.Offset.push_back(useOf(By.By));
      return Found;
    }
  // The second half of a long access has its address from the first.
  if (Name.contains("odd") || Name.contains("Odd") || Name.contains("High"))
    return std::nullopt;
  return Form{T.opcode((Name + "_UPD").str()), 1, {useOf(By.By)}};
}

/// The index of the base register of \p MI, if it is the only operand that
/// names \p Pointer.
std::optional<unsigned> baseOf(const MachineInstr &MI, const Timing &Time,
                               Register Pointer) {
  const unsigned Base = Time.isCoreMemory() ? 1 : MI.getNumExplicitDefs();
  const auto Names = [&](const MachineOperand &MO) {
    return MO.isReg() && MO.getReg() == Pointer;
  };
  if (Base >= MI.getNumOperands() || !Names(MI.getOperand(Base)) ||
      count_if(MI.operands(), Names) != 1)
    return std::nullopt;
  return Base;
}

bool fold(const Target &T, MachineInstr &Old, Register Pointer,
          const Step &By) {
  const Timing *Time = T.timing(Old.getOpcode());
  if (!Time || Time->IsPreload || Time->IsList || Old.hasOrderedMemoryRef() ||
      !Old.mayLoadOrStore() || conditionOf(Old) != Always ||
      (By.By && Old.modifiesRegister(By.By, &T.TRI)))
    return false;
  const std::optional<unsigned> Base = baseOf(Old, *Time, Pointer);
  if (!Base)
    return false;
  const std::optional<Form> New = Time->isCoreMemory()
                                      ? coreForm(T, Old, *Base, By)
                                      : neonForm(T, Old, *Time, By);
  if (!New || New->Opcode == 0)
    return false;
  const MachineInstrBuilder MI =
      BuildMI(*Old.getParent(), Old, MIMetadata(Old), T.TII.get(New->Opcode));
  const unsigned Defs = Old.getNumExplicitDefs();
  const unsigned Predicate = Old.findFirstPredOperandIdx();
  const auto Copy = [&](unsigned Begin, unsigned End) {
    for (unsigned Index = Begin; Index < End; ++Index)
      MI.add(Old.getOperand(Index));
  };
  Copy(0, Defs);
  MI.addDef(Pointer);
  Copy(Defs, *Base + 1 + New->Kept);
  MI.add(New->Offset);
  Copy(Time->isCoreMemory() ? Predicate : *Base + 1 + New->Kept,
       Old.getNumOperands());
  MI.cloneMemRefs(Old).setMIFlags(Old.getFlags());
  Old.eraseFromParent();
  return true;
}

/// The instruction before \p Add that last names its pointer, if the step may
/// move there.
MachineInstr *lastUser(const Target &T, MachineInstr &Add, const Step &By) {
  const Register Pointer = Add.getOperand(0).getReg();
  unsigned Distance = 0;
  for (MachineInstr *MI = Add.getPrevNode(); MI && Distance < MaxDistance;
       MI = MI->getPrevNode()) {
    if (MI->isDebugInstr())
      continue;
    if (isBarrier(T, *MI) || MI->modifiesRegister(Pointer, &T.TRI))
      return nullptr;
    if (MI->readsRegister(Pointer, &T.TRI))
      return MI;
    if (By.By && MI->modifiesRegister(By.By, &T.TRI))
      return nullptr;
    ++Distance;
  }
  return nullptr;
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF) {
    unsigned Folded = 0;
    for (MachineInstr &Add : make_early_inc_range(Block)) {
      const std::optional<Step> By = stepOf(T, Add);
      MachineInstr *User = By ? lastUser(T, Add, *By) : nullptr;
      if (!User)
        continue;
      const Register Pointer = Add.getOperand(0).getReg();
      MachineInstr &Next = *User->getNextNode();
      if (!fold(T, *User, Pointer, *By)) {
        if (User->mayLoadOrStore())
          Pass.declined(Block, Reason::NoPattern,
                        "an add stays: " + T.name(*User) +
                            " has no write-back for this offset and step");
        continue;
      }
      forgetDebugValues(Next, Add, Pointer);
      Add.eraseFromParent();
      ++Folded;
    }
    if (Folded == 0)
      continue;
    T.repairLiveness(Block);
    Pass.applied(Block, "Folded", Twine(Folded) + " adds became write-back");
    Changed = true;
  }
  return Changed;
}

const PassInfo Info("cortune-writeback",
                    "Folds a pointer's step into the last access through it",
                    {});
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
