// cortune-it-limit: keeps if-conversion from growing Thumb-2 code at -Os.
//
// A branch takes two bytes, as does the IT for every four instructions. So a
// block of more than four, or more than four on either side of an else, is
// smaller with its branch. LLVM decides by cycles, and cannot be told
// otherwise; but it leaves a block alone that has an instruction without a
// condition. This pass adds one that emits no code.

#include "machine/common/MachinePass.h"

using namespace llvm;

namespace cortune::machine {
namespace {

constexpr Parameter MaxLength{"max-length", ItState::MaxLength, 0, 64,
                              "Most instructions in a converted block"};

/// True if only \p Block's length could keep it from being converted.
bool isCandidate(const Target &T, const MachineBasicBlock &Block) {
  return any_of(
             Block.predecessors(),
             [](const MachineBasicBlock *P) { return P->succ_size() == 2; }) &&
         all_of(Block, [&](const MachineInstr &MI) {
           return MI.isDebugInstr() || MI.isBranch() || T.TII.isPredicable(MI);
         });
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  if (!T.wantsShortEncodings())
    return false;
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF) {
    const auto Length = count_if(Block, [](const MachineInstr &MI) {
      return !MI.isDebugInstr() && !MI.isBranch();
    });
    if (Length <= Pass[MaxLength] || !isCandidate(T, Block))
      continue;
    BuildMI(Block, Block.begin(), DebugLoc(), T.TII.get(TargetOpcode::KILL));
    Pass.applied(Block, "Limited",
                 "a block of " + Twine(Length) +
                     " instructions keeps its branch, which is smaller");
    Changed = true;
  }
  return Changed;
}

const PassInfo Info("cortune-it-limit",
                    "Limits if-conversion of Thumb-2 code when size matters",
                    {&MaxLength});
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
