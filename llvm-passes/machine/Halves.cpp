// cortune-halves: tells both halves of a long vld3 or vld4 where they read.
//
// Such a load of Q registers becomes two instructions, and LLVM describes the
// access only on the second. The first then counts as volatile, and no
// scheduler may move it past another access.

#include "machine/common/MachinePass.h"
#include "machine/common/Ssa.h"

using namespace llvm;

namespace cortune::machine {
namespace {

bool isVectorLoad(const Target &T, const MachineInstr &MI) {
  const Timing *Time = MI.mayLoad() ? T.timing(MI.getOpcode()) : nullptr;
  return Time && Time->Name.starts_with("vld");
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF)
    for (const MachineInstr &Second : Block) {
      if (!Second.hasOneMemOperand() || !isVectorLoad(T, Second) ||
          !(T.name(Second).contains("odd") || T.name(Second).contains("High")))
        continue;
      if (!Second.getOperand(0).isTied())
        continue;
      // It adds its registers to the tuple that the first began.
      MachineInstr *First = producerOf(
          T, Second.getOperand(Second.findTiedOperandIdx(0)).getReg());
      if (!First || !isVectorLoad(T, *First) || !First->memoperands_empty())
        continue;
      First->cloneMemRefs(T.MF, Second);
      Pass.applied(Block, "Described", "both halves of a load may now move");
      Changed = true;
    }
  return Changed;
}

const PassInfo Info("cortune-halves",
                    "Tells both halves of a long vld3 or vld4 where they read",
                    {});
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
