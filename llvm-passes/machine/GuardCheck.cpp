// cortune-guard-check: verifies the vectoriser's floating-point guards.
//
// LLVM does not know that arithmetic writes FPSCR, so nothing but data flow
// keeps a guarded instruction between the point where the flush flags are clear
// and the point where they are read. This pass runs after all others and checks
// that on every path. If an instruction has escaped, each strip of the function
// is made to fail, so that the scalar loops compute the results.

#include "machine/common/MachinePass.h"
#include "support/GuardMarks.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InlineAsm.h"

using namespace llvm;

namespace cortune::machine {
namespace {

bool isAssembly(const MachineInstr &MI, StringRef Text) {
  return MI.isInlineAsm() &&
         MI.getOperand(InlineAsm::MIOp_AsmString).getSymbolName() == Text;
}

bool isGuarded(const MachineInstr &MI) {
  const MDNode *Sections = MI.getPCSections();
  return Sections && Sections->getOperand(0).equalsStr(guard::Label);
}

/// NEON's floating-point opcodes are named like VADDfd, VMULslfq or VCGTzv4f32.
bool isNeonFloat(const MachineInstr &MI) {
  const StringRef Name =
      MI.getMF()->getSubtarget().getInstrInfo()->getName(MI.getOpcode());
  return Name.ends_with("fd") || Name.ends_with("fq") || Name.ends_with("f32");
}

/// A block with a guarded instruction that can run outside a strip, if any.
const MachineBasicBlock *findEscape(const MachineFunction &MF) {
  SmallSetVector<std::pair<const MachineBasicBlock *, unsigned>, 32> Reached;
  Reached.insert({&MF.front(), false});
  for (unsigned Next = 0; Next < Reached.size(); ++Next) {
    auto [Block, Inside] = Reached[Next];
    for (const MachineInstr &MI : Block->instrs()) {
      if (isAssembly(MI, guard::Begin) || isAssembly(MI, guard::End))
        Inside = isAssembly(MI, guard::Begin);
      // Labels rub off on the copies and constants that feed an instruction.
      else if (!Inside && isGuarded(MI) && isNeonFloat(MI))
        return Block;
    }
    for (const MachineBasicBlock *Successor : Block->successors())
      Reached.insert({Successor, Inside});
  }
  return nullptr;
}

bool run(Context &Given) {
  MachineFunction &MF = Given.function();
  const auto HasLabel = [](const MachineBasicBlock &Block) {
    return any_of(Block.instrs(), isGuarded);
  };
  if (none_of(MF, HasLabel))
    return false;
  const MachineBasicBlock *Escape = findEscape(MF);
  if (Escape)
    Given.declined(*Escape, "Escaped",
                   "an operation left its guard; the scalar loops will run");
  else
    Given.applied(MF.front(), "Verified",
                  "all operations are within their guards");

  for (MachineBasicBlock &Block : MF) {
    for (MachineInstr &MI : Block.instrs()) {
      if (Escape && isAssembly(MI, guard::End))
        MI.getOperand(InlineAsm::MIOp_AsmString)
            .ChangeToES(guard::EndInFailure);
      if (isGuarded(MI))
        MI.setPCSections(MF, nullptr);
    }
  }
  return true;
}

const PassInfo Info("cortune-guard-check",
                    "Verifies that guarded floating point stayed in its guard",
                    {});
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
