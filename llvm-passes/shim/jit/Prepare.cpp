#include "shim/jit/Prepare.h"
#include "ir/Unfuse.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;

namespace cortune::jit {
namespace {

using Numbers = DenseMap<const BasicBlock *, unsigned>;

/// Targets come first, so that their switch is dense. No label is null.
Numbers numberLabels(const Function &F) {
  Numbers Labels;
  for (const BasicBlock &Block : F)
    if (isa<IndirectBrInst>(Block.getTerminator()))
      for (const BasicBlock *Target : successors(&Block))
        Labels.try_emplace(Target, Labels.size() + 1);
  for (const BasicBlock &Block : F)
    Labels.try_emplace(&Block, Labels.size() + 1);
  return Labels;
}

Constant *asAddress(unsigned Number, const BlockAddress &Label) {
  return ConstantExpr::getIntToPtr(
      ConstantInt::get(Type::getInt32Ty(Label.getContext()), Number),
      Label.getType());
}

void replaceWithSwitch(IndirectBrInst &Goto, const Numbers &Labels) {
  BasicBlock *Block = Goto.getParent();
  auto *Nowhere = BasicBlock::Create(Goto.getContext(), "", Block->getParent());
  IRBuilder<>(Nowhere).CreateUnreachable();
  IRBuilder<> Builder(&Goto);
  SwitchInst *Switch = Builder.CreateSwitch(
      Builder.CreatePtrToInt(Goto.getAddress(), Builder.getInt32Ty()), Nowhere);
  SmallPtrSet<BasicBlock *, 16> Seen;
  for (BasicBlock *Target : Goto.successors()) {
    if (Seen.insert(Target).second)
      Switch->addCase(Builder.getInt32(Labels.at(Target)), Target);
    else
      Target->removePredecessor(Block, /*KeepOneInputPHIs=*/true);
  }
  Goto.eraseFromParent();
}

/// A label's real address would belong to one version, but programs keep it.
void lowerComputedGotos(Function &F) {
  if (none_of(F, [](const BasicBlock &Block) {
        return Block.hasAddressTaken() ||
               isa<IndirectBrInst>(Block.getTerminator());
      }))
    return;
  const Numbers Labels = numberLabels(F);
  for (BasicBlock &Block : F) {
    if (BlockAddress *Label = BlockAddress::lookup(&Block)) {
      Label->replaceAllUsesWith(asAddress(Labels.at(&Block), *Label));
      Label->destroyConstant();
    }
    if (auto *Goto = dyn_cast<IndirectBrInst>(Block.getTerminator()))
      replaceWithSwitch(*Goto, Labels);
  }
}

/// An optimised build turns these calls into jumps, and programs count on it.
/// Quick code does so only if the return follows at once.
void returnAfterTailCalls(Function &F) {
  for (BasicBlock &Block : F) {
    auto *Jump = dyn_cast<BranchInst>(Block.getTerminator());
    auto *Call =
        dyn_cast_or_null<CallInst>(Block.getTerminator()->getPrevNode());
    if (!Jump || Jump->isConditional() || !Call || !Call->isTailCall())
      continue;
    const Function *Callee = Call->getCalledFunction();
    BasicBlock *Next = Jump->getSuccessor(0);
    auto *Return = dyn_cast<ReturnInst>(Next->getFirstNonPHIIt());
    if (!Return || (Callee && Callee->isDeclaration()))
      continue;
    const Value *Result = Return->getReturnValue();
    if (!Result || Result->DoPHITranslation(Next, &Block) == Call)
      FoldReturnIntoUncondBranch(Return, Next, &Block);
  }
}

bool promoteVariables(Function &F, DominatorTree &Dominators) {
  SmallVector<AllocaInst *> Variables;
  for (Instruction &I : F.getEntryBlock())
    if (auto *Variable = dyn_cast<AllocaInst>(&I))
      if (isAllocaPromotable(Variable))
        Variables.push_back(Variable);
  PromoteMemToReg(Variables, Dominators);
  return !Variables.empty();
}

/// An optimiser folds the intrinsic as if it were fused, so that results would
/// change with the tier on a processor that rounds the product.
void unfuse(Function &F) {
  if (F.getFnAttribute("target-features").getValueAsString().contains("+fma"))
    return;
  for (Instruction &I : make_early_inc_range(instructions(F)))
    splitMultiplyAdd(I);
}

BasicBlock *placeOf(const Use &U) {
  auto *User = cast<Instruction>(U.getUser());
  auto *Phi = dyn_cast<PHINode>(User);
  return Phi ? Phi->getIncomingBlock(U) : User->getParent();
}

/// LLVM's own LCSSA leaves out the loops that have several entries.
class LoopCloser {
public:
  LoopCloser(const DominatorTree &Dominators, const CycleInfo &Loops)
      : Dominators(Dominators), Loops(Loops) {}

  void close(Function &F) {
    for (BasicBlock &Block : F)
      if (Loops.getCycle(&Block))
        append_range(Pending, make_pointer_range(Block));
    while (!Pending.empty()) {
      Instruction *I = Pending.pop_back_val();
      if (const Cycle *Loop = Loops.getCycle(I->getParent()))
        close(*I, *Loop);
    }
  }

private:
  void close(Instruction &I, const Cycle &Loop) {
    SmallVector<Use *> Outside;
    for (Use &U : I.uses())
      if (!Loop.contains(placeOf(U)))
        Outside.push_back(&U);
    if (Outside.empty() || I.getType()->isTokenTy())
      return;

    SmallVector<PHINode *> Phis;
    SSAUpdater Updater(&Phis);
    Updater.Initialize(I.getType(), "");
    SmallVector<BasicBlock *> Exits;
    Loop.getExitBlocks(Exits);
    for (BasicBlock *Exit : Exits) {
      if (!Dominators.dominates(&I, Exit))
        continue;
      auto *Phi =
          PHINode::Create(I.getType(), pred_size(Exit), "", Exit->begin());
      for (BasicBlock *From : predecessors(Exit)) {
        Phi->addIncoming(&I, From);
        if (!Loop.contains(From))
          Outside.push_back(&Phi->getOperandUse(Phi->getNumOperands() - 1));
      }
      Updater.AddAvailableValue(Exit, Phi);
      Phis.push_back(Phi);
    }
    for (Use *U : Outside)
      U->set(Updater.GetValueAtEndOfBlock(placeOf(*U)));
    for (PHINode *Phi : Phis) {
      if (Phi->use_empty())
        Phi->eraseFromParent();
      else
        Pending.push_back(Phi);
    }
  }

  const DominatorTree &Dominators;
  const CycleInfo &Loops;
  SmallVector<Instruction *> Pending;
};

} // namespace

Constant *numberOf(const BlockAddress &Label) {
  return asAddress(numberLabels(*Label.getFunction()).at(Label.getBasicBlock()),
                   Label);
}

bool prepare(Function &F, DominatorTree &Dominators, CycleInfo &Loops) {
  lowerComputedGotos(F);
  returnAfterTailCalls(F);
  EliminateUnreachableBlocks(F);
  F.renumberBlocks();
  unfuse(F);
  Dominators.recalculate(F);
  const bool HadVariables = !F.hasOptNone() && promoteVariables(F, Dominators);
  Loops.compute(F);
  LoopCloser(Dominators, Loops).close(F);
  return HadVariables;
}

} // namespace cortune::jit
