#include "plan/emit/pack/Stretch.h"

#include "analysis/Loops.h"
#include "plan/emit/QuickGuard.h"
#include "plan/emit/pack/Packer.h"
#include "support/Assembly.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace cortune::neon_float {
namespace {

/// Makes each operation depend on something that cannot come before the guard.
void holdInputs(BasicBlock &Body, const PassContext &Context) {
  SmallPtrSet<const Value *, 32> Held;
  DenseMap<Value *, Value *> Pinned;
  IRBuilder<> Builder(Body.getContext());
  for (Instruction &I : Body) {
    if (isa<LoadInst>(I) && (I.hasMetadata(LLVMContext::MD_invariant_load) ||
                             Context.get<AAManager>().pointsToConstantMemory(
                                 MemoryLocation::get(&I))))
      continue;
    const bool IsHeld =
        isa<LoadInst>(I) ||
        any_of(I.operand_values(), [&](Value *V) { return Held.contains(V); });
    const bool Computes = isMovable(I) || comparesFloats(I);
    if (IsHeld || Computes)
      Held.insert(&I);
    if (IsHeld || !Computes)
      continue;
    Use &Input = I.getOperandUse(
        isa<Constant>(I.getOperand(0)) && isa<BinaryOperator>(I) ? 1 : 0);
    Builder.SetInsertPoint(&I);
    Value *&Late = Pinned[Input];
    if (!Late)
      Late = notBefore(Builder, Input);
    Input = Late;
  }
}

/// The packer works on loops, so a stretch is dressed as one that runs once.
void dressAsLoop(BasicBlock &Body) {
  IRBuilder<> Builder(&Body.front());
  PHINode *Turn = Builder.CreatePHI(Builder.getInt32Ty(), 2);
  Turn->addIncoming(Builder.getInt32(0), Body.getSinglePredecessor());
  Builder.SetInsertPoint(Body.getTerminator());
  Turn->addIncoming(Builder.CreateAdd(Turn, Builder.getInt32(1)), &Body);
  Value *Again = Builder.CreateIsNotNull(Turn);
  ReplaceInstWithInst(
      Body.getTerminator(),
      BranchInst::Create(&Body, Body.getSingleSuccessor(), Again));
}

/// Leaves only the values of the stores in \p Body. They were there to be
/// packed.
void moveStores(BasicBlock &Body, BasicBlock &Passed) {
  IRBuilder<> Builder(Body.getTerminator());
  for (Instruction &I : make_early_inc_range(Body))
    if (isa<StoreInst>(I)) {
      auto *Lane = dyn_cast<ExtractElementInst>(I.getOperand(0));
      notAfter(Builder, Lane ? Lane->getVectorOperand() : I.getOperand(0));
      I.moveBefore(Passed.getTerminator()->getIterator());
      if (Lane && Lane->hasOneUse())
        Lane->moveBefore(I.getIterator());
    }
}

} // namespace

void emitStretches(ArrayRef<StretchPlan> Plans, const PassContext &Context) {
  if (Plans.empty())
    return;
  Function &F = Context.function();
  SmallVector<BasicBlock *> Bodies;
  SmallVector<BasicBlock *> Passed;
  for (const StretchPlan &Plan : Plans) {
    BasicBlock *Body =
        Plan.First->getParent()->splitBasicBlock(Plan.First, "stretch");
    Body->splitBasicBlock(Plan.Last->getNextNode());
    Passed.push_back(&plan::addQuickGuard(*Body));
    Bodies.push_back(Body);
  }
  Context.analyses().invalidate(F, PreservedAnalyses::none());
  for (BasicBlock *Body : Bodies)
    holdInputs(*Body, Context);
  for (BasicBlock *Body : Bodies)
    dressAsLoop(*Body);
  Context.analyses().invalidate(F, PreservedAnalyses::none());
  for (BasicBlock *Body : Bodies)
    if (Loop &Once = *Context.get<LoopAnalysis>().getLoopFor(Body);
        canonicalize(Once, Context))
      packLoop(Once, Context);
  for (const auto [Plan, Body, Checked] : zip_equal(Plans, Bodies, Passed)) {
    if (Plan.HoldsStores)
      moveStores(*Body, *Checked);
    cast<BranchInst>(Body->getTerminator())
        ->setCondition(ConstantInt::getFalse(F.getContext()));
    ConstantFoldTerminator(Body);
  }
  Context.analyses().invalidate(F, PreservedAnalyses::none());
}

} // namespace cortune::neon_float
