// cortune-fences: turns arithmetic fences into copies, which then vanish.
//
// cortune-neon-float uses them to steer instruction selection. After that they
// would only tie registers together and split the schedulers' regions.

#include "machine/common/MachinePass.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace cortune::machine {
namespace {

bool run(Context &Pass) {
  const TargetInstrInfo &Opcodes =
      *Pass.function().getSubtarget().getInstrInfo();
  bool Changed = false;
  for (MachineBasicBlock &Block : Pass.function()) {
    for (MachineInstr &MI : make_early_inc_range(Block)) {
      if (MI.getOpcode() != TargetOpcode::ARITH_FENCE)
        continue;
      if (!Changed)
        Pass.applied(Block, "Removed",
                     "arithmetic fences have served their purpose");
      BuildMI(Block, MI, MI.getDebugLoc(), Opcodes.get(TargetOpcode::COPY),
              MI.getOperand(0).getReg())
          .addReg(MI.getOperand(1).getReg(), {}, MI.getOperand(1).getSubReg());
      MI.eraseFromParent();
      Changed = true;
    }
  }
  return Changed;
}

const PassInfo Info(Required(), "cortune-fences",
                    "Removes arithmetic fences after instruction selection");
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
