// cortune-it-conditions: gives a minimum and a maximum opposite conditions.
//
//   cmp   r1, r2          cmp   r1, r2
//   movgt r3, r1     ->   movgt r3, r1
//   movlt r2, r1          movle r2, r1
//
// A choice between the two values that were compared may go either way when
// they are equal. One IT then covers both. It runs on SSA form.

#include "machine/common/MachinePass.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// The condition that differs from \p Condition only for equal operands.
std::optional<int64_t> twinOf(int64_t Condition) {
  enum : uint8_t { HS = 2, LO = 3, HI = 8, LS = 9, GE = 10, LT, GT, LE };
  constexpr std::pair<int64_t, int64_t> Twins[] = {
      {HS, HI}, {LO, LS}, {GE, GT}, {LT, LE}};
  for (const auto &[A, B] : Twins)
    if (Condition == A || Condition == B)
      return Condition == A ? B : A;
  return std::nullopt;
}

/// The operands of t2MOVCCr.
enum : uint8_t { IfNotOperand = 1, IfOperand, ConditionOperand };

bool choosesAmong(const Target &T, const MachineInstr &Select,
                  const MachineInstr &Compare) {
  if (T.name(Select) != "t2MOVCCr" || T.name(Compare) != "t2CMPrr")
    return false;
  const auto PairAt = [&](const MachineInstr &MI, unsigned First) {
    const auto Id = [&](unsigned Index) {
      const MachineOperand &MO = MI.getOperand(Index);
      return std::pair(MO.getReg().id(), MO.getSubReg());
    };
    return std::pair(std::min(Id(First), Id(First + 1)),
                     std::max(Id(First), Id(First + 1)));
  };
  return Select.getOperand(IfOperand).getReg().isVirtual() &&
         Select.getOperand(IfNotOperand).getReg().isVirtual() &&
         PairAt(Select, IfNotOperand) == PairAt(Compare, 0);
}

/// \p Users are the instructions that depend on the flags of \p Compare.
bool harmonise(const Context &Pass, const MachineInstr &Compare,
               ArrayRef<MachineInstr *> Users) {
  bool Changed = false;
  for (MachineInstr *Select : reverse(Users)) {
    if (!choosesAmong(Pass.target(), *Select, Compare))
      continue;
    MachineOperand &Condition = Select->getOperand(ConditionOperand);
    const auto Partners = [&](int64_t Wanted) {
      return count_if(Users, [&](const MachineInstr *Other) {
        return Other != Select && shareItBlock(conditionOf(*Other), Wanted);
      });
    };
    const std::optional<int64_t> Twin = twinOf(Condition.getImm());
    if (!Twin || Partners(*Twin) <= Partners(Condition.getImm()))
      continue;
    Condition.setImm(*Twin);
    Pass.applied(*Select->getParent(), "Harmonised",
                 "a conditional move now shares the condition of another");
    Changed = true;
  }
  return Changed;
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  if (!T.IsThumb)
    return false;
  // One IT block holds no more, and the search is quadratic.
  constexpr unsigned MaxUsers = 8;
  const MCRegister Flags = T.Regs.at(T.Regs.named("CCR"), FlagsSlot);
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF) {
    SmallVector<MachineInstr *> Users;
    for (MachineInstr &MI : reverse(Block)) {
      if (MI.modifiesRegister(Flags, &T.TRI)) {
        Changed |= Users.size() <= MaxUsers && harmonise(Pass, MI, Users);
        Users.clear();
      } else if (!MI.isTerminator() && conditionOf(MI) != Always) {
        Users.push_back(&MI);
      }
    }
  }
  return Changed;
}

const PassInfo Info("cortune-it-conditions",
                    "Gives a minimum and a maximum opposite conditions", {});
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
