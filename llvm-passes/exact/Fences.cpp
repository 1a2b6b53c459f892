// cortune-fences: turns arithmetic fences and our own opaque assembly into
// copies, which then vanish.
//
// The IR passes use them to steer instruction selection. After that they would
// only tie registers together and split the schedulers' regions.

#include "machine/common/MachinePass.h"
#include "support/Assembly.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace cortune::machine {
namespace {

bool isFence(const MachineInstr &MI) {
  return MI.getOpcode() == TargetOpcode::ARITH_FENCE ||
         (MI.isInlineAsm() &&
          MI.getOperand(InlineAsm::MIOp_AsmString).getSymbolName() ==
              OpaqueText);
}

bool run(Context &Pass) {
  const TargetInstrInfo &Opcodes =
      *Pass.function().getSubtarget().getInstrInfo();
  bool Changed = false;
  for (MachineBasicBlock &Block : Pass.function()) {
    for (MachineInstr &MI : make_early_inc_range(Block)) {
      if (!isFence(MI))
        continue;
      if (!Changed)
        Pass.applied(Block, "Removed",
                     "arithmetic fences have served their purpose");
      const MachineOperand &Source = *MI.all_uses().begin();
      BuildMI(Block, MI, MI.getDebugLoc(), Opcodes.get(TargetOpcode::COPY),
              MI.all_defs().begin()->getReg())
          .addReg(Source.getReg(), {}, Source.getSubReg());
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
