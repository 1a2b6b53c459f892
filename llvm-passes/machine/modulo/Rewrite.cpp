#include "machine/modulo/Rewrite.h"

#include "llvm/CodeGen/LivePhysRegs.h"

using namespace llvm;

namespace cortune::machine {
namespace {

void append(const Target &T, MachineBasicBlock &Block, const Instance &Step,
            bool IsKernel) {
  MachineInstr *MI = Step.build(T, Block, Block.end());
  if (!MI)
    return;
  forgetAddresses(*MI);
  if (IsKernel)
    markAsScheduled(*MI);
}

void addBranch(const Target &T, const BlockLoop &Loop, MachineBasicBlock &From,
               MachineBasicBlock *Stay, MachineBasicBlock *Leave) {
  const DebugLoc &Where = Loop.Branch->getDebugLoc();
  if (Leave) {
    T.TII.insertBranch(From, Stay, Leave, Loop.Stay, Where);
    From.addSuccessor(Stay, Loop.StayOdds);
    From.addSuccessor(Leave, Loop.StayOdds.getCompl());
  } else {
    T.TII.insertBranch(From, Stay, nullptr, {}, Where);
    From.addSuccessor(Stay, BranchProbability::getOne());
  }
}

/// With several iterations in flight, a variable has no one value.
void endVariables(MachineBasicBlock &Block) {
  for (MachineInstr &MI : make_early_inc_range(Block)) {
    if (MI.isDebugValue())
      MI.setDebugValueUndef();
    else if (!MI.isDebugLabel())
      MI.eraseFromParent();
  }
}

} // namespace

std::optional<BlockLoop> BlockLoop::of(const Target &T,
                                       MachineBasicBlock &Block) {
  if (Block.succ_size() != 2 || !Block.isSuccessor(&Block) || Block.isEHPad())
    return std::nullopt;
  BlockLoop Loop{&Block, nullptr, nullptr, {}, {}};
  MachineBasicBlock *Taken = nullptr;
  MachineBasicBlock *Other = nullptr;
  if (T.TII.analyzeBranch(Block, Taken, Other, Loop.Stay) ||
      Loop.Stay.empty() ||
      (Taken != &Block && T.TII.reverseBranchCondition(Loop.Stay)))
    return std::nullopt;
  Loop.Branch = &*Block.getFirstTerminator();
  for (auto Next = Block.succ_begin(); Next != Block.succ_end(); ++Next) {
    if (*Next == &Block)
      Loop.StayOdds = Block.getSuccProbability(Next);
    else
      Loop.Exit = *Next;
  }
  return Loop;
}

void rewrite(const Target &T, const BlockLoop &Loop, ArrayRef<Piece> Pieces) {
  SmallVector<MachineBasicBlock *> Blocks;
  const auto Following = std::next(Loop.Block->getIterator());
  for (size_t Count = 0; Count < Pieces.size(); ++Count) {
    Blocks.push_back(T.MF.CreateMachineBasicBlock(Loop.Block->getBasicBlock()));
    T.MF.insert(Following, Blocks.back());
  }
  for (const auto &[This, Block] : zip(Pieces, Blocks)) {
    for (const Instance &Step : This.Code)
      if (!Step.Op || Step.Op->MI != Loop.Branch)
        append(T, *Block, Step, This.IsKernel);
    addBranch(T, Loop, *Block,
              This.Stay == None ? Loop.Exit : Blocks[This.Stay],
              This.Leave == None ? nullptr : Blocks[This.Leave]);
  }

  // The old block stays, empty, for those who branch to it.
  endVariables(*Loop.Block);
  Loop.Block->removeSuccessor(Loop.Block);
  Loop.Block->removeSuccessor(Loop.Exit);
  Loop.Block->addSuccessor(Blocks.front(), BranchProbability::getOne());

  std::reverse(Blocks.begin(), Blocks.end());
  fullyRecomputeLiveIns(Blocks);
  recomputeLiveIns(*Loop.Block);
  for (MachineBasicBlock *Block : Blocks)
    T.repairLiveness(*Block);
}

} // namespace cortune::machine
