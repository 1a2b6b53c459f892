// cortune-exact-merges: keeps LLVM's merging of loads and stores from
// overwriting a live register.
//
//   add  r2, r2, #128     ; r2 is still needed
//   vldm r2, {d16-d19}
//
// To find a free register for such an add, LLVM's load/store optimiser walks
// backwards through the block, and remembers its place as the instruction after
// the last merged run. If that is an add which it then folds into write-back,
// the walk goes on from a deleted instruction and misses uses.
//
// So while it runs, each single access is followed by a mark that it never
// deletes. The marks are debug instructions, which do not change what it
// merges.

#include "machine/common/MachinePass.h"

using namespace llvm;

namespace cortune::machine {
namespace {

bool addMarks(Context &Pass) {
  const MCInstrDesc &Mark = Pass.target().TII.get(TargetOpcode::DBG_PHI);
  for (MachineBasicBlock &Block : Pass.function())
    for (MachineInstr &MI :
         make_range(Block.begin(), Block.getFirstTerminator()))
      if (MI.mayLoadOrStore() && !MI.isVariadic() && !MI.isCall())
        BuildMI(Block, std::next(MI.getIterator()), {}, Mark);
  return true;
}

bool removeMarks(Context &Pass) {
  for (MachineBasicBlock &Block : Pass.function())
    for (MachineInstr &MI : make_early_inc_range(Block))
      if (MI.isDebugPHI() && MI.getNumOperands() == 0)
        MI.eraseFromParent();
  return true;
}

const PassInfo
    Info(Required(), "cortune-exact-merges",
         "Keeps LLVM's merging of accesses from overwriting a live register");
const Registration<Info, addMarks> Before;
const Registration<Info, removeMarks> After("cortune-exact-merges-done");

} // namespace
} // namespace cortune::machine
