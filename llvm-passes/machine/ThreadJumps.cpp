// cortune-thread-jumps: gives each `goto *next` of an interpreter its own jump.
//
// These cores predict that an indirect jump goes where it went last time. Clang
// merges all the computed gotos of a function into one, and LLVM copies that
// back only if it has at most ten instructions. The copies come after
// register allocation, because their many edges would slow the allocator.

#include "machine/common/MachinePass.h"
#include "machine/common/Memory.h"
#include "llvm/CodeGen/MachineBranchProbabilityInfo.h"
#include "llvm/CodeGen/TailDuplicator.h"

using namespace llvm;

namespace cortune::machine {
namespace {

constexpr Parameter MaxSize{"max-size", 18, 1, 100,
                            "Most instructions to copy with a jump"};
constexpr Parameter MaxEdges{
    "max-edges", 120000, 0, 1000000,
    "Most pairs of jump and target; compile time grows with them"};

bool isSharedJump(const MachineBasicBlock &Block) {
  const auto Last = Block.getLastNonDebugInstr();
  return Last != Block.end() && Last->isIndirectBranch() &&
         !Block.succ_empty() && Block.pred_size() > 1 &&
         !Block.hasAddressTaken() && !Block.isEHPad() &&
         !Block.isSuccessor(&Block) &&
         none_of(Block, [](const MachineInstr &MI) {
           return MI.isNotDuplicable() || MI.isConvergent() || MI.isCall() ||
                  MI.isInlineAsm();
         });
}

bool run(Context &Pass) {
  MachineFunction &MF = Pass.function();
  if (MF.getFunction().hasOptSize())
    return false;
  SmallVector<MachineBasicBlock *> Pending;
  for (MachineBasicBlock &Block : MF)
    if (isSharedJump(Block))
      Pending.push_back(&Block);
  if (Pending.empty())
    return false;

  TailDuplicator Copier;
  Copier.initMF(MF, /*PreRegAlloc=*/false,
                &Pass.get<MachineBranchProbabilityInfoWrapperPass>().getMBPI(),
                nullptr, nullptr,
                /*LayoutMode=*/false);
  size_t Edges = 0;
  while (!Pending.empty()) {
    MachineBasicBlock &Block = *Pending.pop_back_val();
    if (!isSharedJump(Block))
      continue;
    const size_t Added = size_t(Block.pred_size()) * Block.succ_size();
    const auto Size = count_if(
        Block, [](const MachineInstr &MI) { return !MI.isTransient(); });
    if (Size > Pass[MaxSize] ||
        Edges + Added > static_cast<size_t>(Pass[MaxEdges])) {
      Pass.declined(Block, Reason::CodeSize,
                    "copies of this jump would be too large");
      continue;
    }
    Edges += Added;
    Pass.applied(Block, "Threaded", "each way to this jump gets a copy of it");
    // The copies belong to the next iteration; see cortune-duplicates.
    for_each(Block, forgetAddresses);
    // A block that receives a copy may be shared in its turn.
    SmallVector<MachineBasicBlock *, 8> Receivers;
    Copier.tailDuplicateAndUpdate(false, &Block, nullptr, &Receivers);
    append_range(Pending, Receivers);
  }
  return true;
}

const PassInfo Info("cortune-thread-jumps",
                    "Gives each computed goto of an interpreter its own jump",
                    {&MaxSize, &MaxEdges});
const Registration<Info, run, MachineBranchProbabilityInfoWrapperPass>
    Registered;

} // namespace
} // namespace cortune::machine
