// cortune-masks: takes the low byte of a register with `and`, not `uxtb`.
//
// On the Cortex-A9 an extension has the longer latency, and a byte that is
// picked out like this usually indexes a table at once.

#include "machine/common/MachinePass.h"
#include "target/Core.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"

using namespace llvm;

namespace cortune::machine {
namespace {

bool run(Context &Pass) {
  constexpr unsigned Rotation = 2;
  constexpr int64_t LowByte = 0xff;
  const Function &F = Pass.function().getFunction();
  const Core &Cpu = Core::of(F);
  if (Cpu.timing("extend").Result <= Cpu.timing("alu").Result)
    return false;
  const Target &T = Pass.target();
  // In Thumb-2 the `and` would be twice as long.
  const unsigned Extend = T.opcode("UXTB");
  bool Changed = false;
  for (MachineBasicBlock &Block : Pass.function()) {
    for (MachineInstr &MI : Block) {
      if (MI.getOpcode() != Extend || MI.getOperand(Rotation).getImm() != 0)
        continue;
      if (!Changed)
        Pass.applied(Block, "Masked", "bytes are masked, not extended");
      // A conditional one is tied to its last operand, which is about to move.
      const bool IsTied = MI.getOperand(0).isTied();
      MI.untieRegOperand(0);
      // The operands are the same, but for the one that would set the flags.
      MI.setDesc(T.TII.get(T.opcode("ANDri")));
      MI.getOperand(Rotation).setImm(LowByte);
      MachineInstrBuilder(T.MF, MI).addReg(0);
      if (IsTied)
        MI.tieOperands(0, MI.getNumOperands() - 1);
      Changed = true;
    }
  }
  return Changed;
}

const PassInfo
    Info("cortune-masks",
         "Takes a register's low byte with `and` where that is faster", {});
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
