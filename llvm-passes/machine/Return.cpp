// cortune-return: returns by popping the program counter.
//
//   pop {r4, lr}   ->   pop {r4, pc}
//   bx  lr
//
// LLVM does this before it lays the blocks out. Where shrink-wrapping has left
// the return in a block of its own, the two only meet afterwards.

#include "machine/common/MachinePass.h"

using namespace llvm;

namespace cortune::machine {
namespace {

bool foldReturn(const Target &T, MachineBasicBlock &Block) {
  const auto Return = Block.getLastNonDebugInstr();
  if (Return == Block.end() || Return == Block.getFirstNonDebugInstr() ||
      !T.name(*Return).ends_with("BX_RET") || conditionOf(*Return) != Always)
    return false;
  MachineInstr &Pop = *prev_nodbg(Return, Block.begin());
  StringRef Name = T.name(Pop);
  if (!Name.consume_back("LDMIA_UPD") || Name == "t" ||
      conditionOf(Pop) != Always || !Pop.getFlag(MachineInstr::FrameDestroy))
    return false;
  MachineOperand &Last = Pop.getOperand(Pop.getNumExplicitOperands() - 1);
  if (T.Regs.slots(Last.getReg()) != slotBit(LinkSlot))
    return false;
  Pop.setDesc(T.TII.get(T.opcode((Name + "LDMIA_RET").str())));
  Last.setReg(T.Regs.at(T.Regs.named("GPR"), ProgramCounterSlot));
  Last.setIsDead(false);
  Pop.copyImplicitOps(T.MF, *Return);
  Block.erase(std::next(Pop.getIterator()), Block.end());
  return true;
}

bool run(Context &Pass) {
  bool Changed = false;
  for (MachineBasicBlock &Block : Pass.function())
    if (foldReturn(Pass.target(), Block)) {
      Pass.applied(Block, "Folded", "the return is part of the pop");
      Changed = true;
    }
  return Changed;
}

const PassInfo Info("cortune-return", "Returns by popping the program counter",
                    {});
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
