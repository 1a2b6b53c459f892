// cortune-accumulate: uses float multiply-accumulates where they are faster.
//
// vmla.f32 rounds its product, so it gives the same bits as vmul and vadd, in
// half the issue cycles and with one register fewer. LLVM never selects it for
// these cores. With this pass on, cortune-features lets it do so everywhere,
// and this pass splits those that are slower: on NEON each link of a chain
//
//   vmla.f32 q0, q1, q2
//   vmla.f32 q0, q3, q4
//
// waits longer than a vadd would, which matters if the block has too little
// else to do. On the VFP, a sum that is needed again would have to be copied
// first, and the multiplication would wait for that.

#include "machine/common/MachinePass.h"
#include "machine/common/Ssa.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// The operands of a multiply-accumulate.
enum : uint8_t { SumOperand, AccumulatorOperand, FirstFactorOperand };

using Chain = SmallVector<MachineInstr *, 4>;

bool isFloatAccumulate(const Target &T, const MachineInstr &MI) {
  const Timing *Time = T.timing(MI.getOpcode());
  return Time && Time->Name.starts_with("neon_float_multiply_add");
}

/// The runs in which each accumulates into the result of the one before.
SmallVector<Chain> chainsOf(const Target &T, MachineBasicBlock &Block) {
  SmallVector<Chain> Chains;
  DenseMap<const MachineInstr *, unsigned> Ending;
  for (MachineInstr &MI : Block) {
    if (!isFloatAccumulate(T, MI))
      continue;
    const auto Before =
        Ending.find(producerOf(T, MI.getOperand(AccumulatorOperand).getReg()));
    unsigned Index = Chains.size();
    if (Before == Ending.end()) {
      Chains.emplace_back();
    } else {
      Index = Before->second;
      Ending.erase(Before);
    }
    Chains[Index].push_back(&MI);
    Ending[&MI] = Index;
  }
  return Chains;
}

/// Cycles of arithmetic that the block has to issue.
int workOf(const Target &T, const MachineBasicBlock &Block) {
  int Cycles = 0;
  for (const MachineInstr &MI : Block)
    if (const Timing *Time = T.timing(MI.getOpcode()))
      if (Time->isVector() &&
          (Time->Pipe == Unit::Neon || !T.Cpu.Neon.DualIssue))
        Cycles += Time->Issue;
  return Cycles;
}

/// The cycles for which nothing can run ahead of the end of \p Links. In a loop
/// of one block, only what feeds the next iteration holds the others up.
int waitFor(const Target &T, const Chain &Links) {
  const MachineInstr &First = *Links.front();
  const MachineInstr *Start =
      producerOf(T, First.getOperand(AccumulatorOperand).getReg());
  const bool IsCarried = Start && Start->isPHI();
  const MachineBasicBlock *Block = First.getParent();
  if (Block->isSuccessor(Block) && !IsCarried)
    return 0;
  const Timing &Time = *T.timing(First.getOpcode());
  // The second half of a Q register follows the first in step.
  const int Link = Time.Result - Time.read(0) + 1 - Time.Issue / 2;
  return Link * (static_cast<int>(Links.size()) - (IsCarried ? 0 : 1));
}

void split(const Target &T, MachineInstr &MI) {
  // VMLAslfq becomes VMULslfq and VADDfq, and VMLAS becomes VMULS and VADDS.
  const StringRef Name = T.name(MI);
  const StringRef Combine = Name.starts_with("VMLA") ? "VADD" : "VSUB";
  const StringRef Form = Name.drop_front(4);
  const unsigned Multiply = T.opcode(("VMUL" + Form).str());
  const unsigned Add = T.opcode((Combine + Form.take_back(2)).str());
  const Register Product = T.MRI.createVirtualRegister(
      T.TII.getRegClass(T.TII.get(Multiply), SumOperand));

  const MachineInstrBuilder First =
      BuildMI(*MI.getParent(), MI, MIMetadata(MI), T.TII.get(Multiply), Product)
          .setMIFlags(MI.getFlags());
  for (const MachineOperand &MO :
       drop_begin(MI.explicit_operands(), FirstFactorOperand)) {
    First.add(MO);
    if (MO.isReg() && MO.getReg())
      T.MRI.clearKillFlags(MO.getReg());
  }
  BuildMI(*MI.getParent(), MI, MIMetadata(MI), T.TII.get(Add))
      .add(MI.getOperand(SumOperand))
      .add(MI.getOperand(AccumulatorOperand))
      .addReg(Product)
      .addImm(Always)
      .addReg(Register())
      .setMIFlags(MI.getFlags());
  MI.eraseFromParent();
}

/// Takes a factor's negation into \p MI. LLVM does that for a product in its
/// block, and it shows when rounding up or down.
bool foldNegation(const Target &T, MachineInstr &MI) {
  if (!is_contained({"VMLAS", "VMLSS", "VMLAD", "VMLSD", "VNMLAS", "VNMLSS",
                     "VNMLAD", "VNMLSD"},
                    T.name(MI)))
    return false;
  std::string Name = T.name(MI).str();
  for (const unsigned Side : {0, 1}) {
    MachineOperand &Factor = MI.getOperand(FirstFactorOperand + Side);
    const MachineInstr *Negation = producerOf(T, Factor.getReg());
    if (!Negation || Negation->getParent() != MI.getParent() ||
        Factor.getSubReg() != 0 ||
        T.name(*Negation) != std::string("VNEG") + Name.back() ||
        conditionOf(*Negation) != Always ||
        !Negation->getOperand(1).getReg().isVirtual())
      continue;
    Factor.setReg(Negation->getOperand(1).getReg());
    Factor.setSubReg(Negation->getOperand(1).getSubReg());
    T.MRI.clearKillFlags(Factor.getReg());
    char &Direction = Name[Name.size() - 2];
    Direction = Direction == 'A' ? 'S' : 'A';
    MI.setDesc(T.TII.get(T.opcode(Name)));
    return true;
  }
  return false;
}

/// Splits the VFP's instructions whose accumulator outlives them in \p Block.
bool avoidCopies(const Target &T, MachineBasicBlock &Block) {
  DenseSet<Register> ReadLater;
  SmallVector<MachineInstr *> Copying;
  for (MachineInstr &MI : reverse(Block)) {
    if (is_contained({"VMLAS", "VMLSS", "VMLAD", "VMLSD"}, T.name(MI)) &&
        conditionOf(MI) == Always &&
        ReadLater.contains(MI.getOperand(AccumulatorOperand).getReg()))
      Copying.push_back(&MI);
    if (!MI.isDebugInstr())
      for (const MachineOperand &MO : MI.all_uses())
        ReadLater.insert(MO.getReg());
  }
  for (MachineInstr *MI : Copying)
    split(T, *MI);
  return !Copying.empty();
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF)
    for (MachineInstr &MI : Block)
      Changed |= foldNegation(T, MI);
  if (T.MF.getFunction().hasOptSize())
    return Changed;
  for (MachineBasicBlock &Block : T.MF) {
    Changed |= avoidCopies(T, Block);
    SmallVector<Chain> Chains = chainsOf(T, Block);
    if (Chains.empty())
      continue;
    // The slowest chains set the pace, so they go together or not at all.
    int Wait = 0;
    for (const Chain &Links : Chains)
      Wait = std::max(Wait, waitFor(T, Links));
    int Work = workOf(T, Block);
    erase_if(Chains, [&](const Chain &C) { return waitFor(T, C) <= Work; });
    for (const Chain &Links : Chains)
      for (const MachineInstr *MI : Links)
        Work += T.timing(MI->getOpcode())->Issue;
    if (Wait <= Work) {
      Pass.declined(Block, Reason::AlreadyBest,
                    "multiply-accumulates kept: they are faster");
      continue;
    }
    Pass.applied(Block, "Split",
                 "multiply-accumulates split: their chain takes " +
                     Twine(Wait) + " cycles");
    for (const Chain &Links : Chains)
      for (MachineInstr *MI : Links)
        split(T, *MI);
    Changed = true;
  }
  return Changed;
}

const PassInfo Info("cortune-accumulate",
                    "Uses float multiply-accumulates where they are faster",
                    {});
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
