#include "plan/emit/Chains.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune::plan {
namespace {

using Unit = Access::Unit;

/// Links need not be in program order, and write-back forms only within a
/// block, so all pointers of a block are computed ahead of this access.
Instruction *firstLinkIn(const BasicBlock &Block, const Chain &Plan) {
  Instruction *First = nullptr;
  for (const Link &Each : Plan.Links)
    if (Instruction *Made = Each.Made.Inst; Made->getParent() == &Block)
      if (!First || Made->comesBefore(First))
        First = Made;
  return First;
}

class Rewriter {
public:
  Rewriter(Loop &L, const PassContext &Context)
      : L(L), Context(Context),
        Evolution(Context.get<ScalarEvolutionAnalysis>()),
        Tree(Context.get<DominatorTreeAnalysis>()),
        Expander(Evolution, "stream"), Builder(L.getHeader()->getContext()) {}

  void rewrite(ArrayRef<Chain> Chains);

private:
  /// A chain's pointer after its last link.
  struct Advanced {
    Instruction *Pointer;
    const SCEV *Address;
  };

  Advanced build(const Chain &Plan);
  Value *amount(const SCEV *Bytes);
  Value *offsetFrom(const Advanced &Base, const SCEV *Address,
                    Instruction *Before);
  void redirect(const Access &Made, Value *Pointer);
  void ride(const Access &Made, const Chain &Plan, PHINode &Phi,
            const Advanced &End);
  void serveExits(ArrayRef<Advanced> Ends);
  void rewriteExitTest(const SCEV *Repeats, ArrayRef<Advanced> Ends);

  Loop &L;
  const PassContext &Context;
  ScalarEvolution &Evolution;
  const DominatorTree &Tree;
  SCEVExpander Expander;
  IRBuilder<> Builder;
  SmallVector<WeakTrackingVH> Replaced;
};

Value *Rewriter::amount(const SCEV *Bytes) {
  if (const auto *Constant = dyn_cast<SCEVConstant>(Bytes))
    return Builder.Insert(
        new BitCastInst(Constant->getValue(), Constant->getType()));
  return Expander.expandCodeFor(Bytes, nullptr,
                                L.getLoopPreheader()->getTerminator());
}

/// Null unless \p Address lies at a constant distance from \p Base.
Value *Rewriter::offsetFrom(const Advanced &Base, const SCEV *Address,
                            Instruction *Before) {
  const auto Distance = constantDistance(Base.Address, Address, Evolution);
  if (!Distance || !Tree.dominates(Base.Pointer, Before))
    return nullptr;
  if (*Distance == 0)
    return Base.Pointer;
  Builder.SetInsertPoint(Before);
  return Builder.CreatePtrAdd(
      Base.Pointer, ConstantInt::getSigned(Builder.getInt32Ty(), *Distance));
}

void Rewriter::redirect(const Access &Made, Value *Pointer) {
  Replaced.push_back(Made.pointer());
  Made.setPointer(Pointer);
}

/// Write-back destroys the old pointer, so any later use of that costs a copy.
void Rewriter::ride(const Access &Made, const Chain &Plan, PHINode &Phi,
                    const Advanced &End) {
  const SCEV *Address = Made.Address;
  // In mid-block a prefetch restricts the schedule, which can force spills.
  if (BasicBlock *Block = End.Pointer->getParent();
      Made.Via == Unit::Preload && Made.Inst->getParent() == Block)
    Made.Inst->moveBefore(Block->getTerminator()->getIterator());
  const Advanced Base = Tree.dominates(End.Pointer, Made.Inst)
                            ? End
                            : Advanced{&Phi, Plan.Address};
  Value *Pointer = offsetFrom(Base, Address, Made.Inst);
  if (!Pointer && Made.Via == Unit::Preload) {
    Builder.SetInsertPoint(Made.Inst);
    Pointer = Builder.CreatePtrAdd(
        Base.Pointer, amount(Evolution.getMinusSCEV(Address, Base.Address)));
  }
  if (!Pointer)
    Pointer = offsetFrom({&Phi, Plan.Address}, Address, Made.Inst);
  if (Pointer)
    redirect(Made, Pointer);
}

Rewriter::Advanced Rewriter::build(const Chain &Plan) {
  Value *Start = Stream{Plan.Address, {}}.start(Expander);
  Builder.SetInsertPoint(L.getHeader(), L.getHeader()->begin());
  PHINode *Phi = Builder.CreatePHI(Start->getType(), 2, "stream");
  Phi->addIncoming(Start, L.getLoopPreheader());

  Instruction *Pointer = Phi;
  for (const auto &[Made, Advance] : Plan.Links) {
    Builder.SetInsertPoint(firstLinkIn(*Made.Inst->getParent(), Plan));
    redirect(Made, Pointer);
    if (!Advance->isZero())
      Pointer = cast<Instruction>(
          Builder.CreatePtrAdd(Pointer, amount(Advance), "stream.next"));
  }
  Builder.SetInsertPoint(L.getLoopLatch()->getTerminator());
  Phi->addIncoming(Builder.CreateStripInvariantGroup(Pointer),
                   L.getLoopLatch());

  const Advanced End{Pointer, Plan.Address->getPostIncExpr(Evolution)};
  for (const Access &Made : Plan.Riders)
    ride(Made, Plan, *Phi, End);
  return End;
}

/// Lets the old pointers die even if code after the loop carries on from them.
void Rewriter::serveExits(ArrayRef<Advanced> Ends) {
  SmallVector<BasicBlock *> Exits;
  L.getUniqueExitBlocks(Exits);
  for (BasicBlock *Exit : Exits) {
    BasicBlock *From = Exit->getSinglePredecessor();
    if (!From || Exit->isEHPad())
      continue;
    for (PHINode &Phi : make_early_inc_range(Exit->phis())) {
      Value *Old = Phi.getIncomingValue(0);
      if (!Phi.getType()->isPointerTy())
        continue;
      for (const Advanced &End : Ends) {
        Value *New = offsetFrom(End, Evolution.getSCEV(Old),
                                &*Exit->getFirstInsertionPt());
        if (!New)
          continue;
        Evolution.forgetValue(&Phi);
        Phi.replaceAllUsesWith(New);
        Phi.eraseFromParent();
        Replaced.push_back(Old);
        break;
      }
    }
  }
}

/// Ends the loop on a counter, which takes one `subs`, or else on a pointer
/// that it has anyway.
void Rewriter::rewriteExitTest(const SCEV *Repeats, ArrayRef<Advanced> Ends) {
  auto *Branch = dyn_cast<BranchInst>(L.getLoopLatch()->getTerminator());
  if (!Branch || !L.isLoopExiting(L.getLoopLatch()))
    return;
  auto *Test = dyn_cast<ICmpInst>(Branch->getCondition());
  if (!Test)
    return;
  if (isCheapBefore(Repeats, L, Context) &&
      Repeats->getType()->isIntegerTy(32)) {
    Instruction *Entry = L.getLoopPreheader()->getTerminator();
    Value *Trips = Expander.expandCodeFor(
        Evolution.getAddExpr(Repeats, Evolution.getOne(Repeats->getType())),
        nullptr, Entry);
    // Strength reduction would count a known number up to zero.
    if (isa<Constant>(Trips))
      Trips = new FreezeInst(Trips, "trips", Entry->getIterator());
    Replaced.push_back(Test);
    endAfter(L, Trips);
    return;
  }
  for (Use &Operand : Test->operands()) {
    for (const Advanced &End : Ends) {
      if (Evolution.getSCEV(Operand) != End.Address ||
          !Tree.dominates(End.Pointer, Test))
        continue;
      Replaced.push_back(Operand.get());
      Operand = End.Pointer;
      break;
    }
  }
}

void Rewriter::rewrite(ArrayRef<Chain> Chains) {
  const SCEV *Repeats = Evolution.getExitCount(&L, L.getLoopLatch());
  SmallVector<Advanced> Ends;
  for (const Chain &Plan : Chains)
    Ends.push_back(build(Plan));
  serveExits(Ends);
  rewriteExitTest(Repeats, Ends);
  Evolution.forgetLoop(&L);
  Expander.clear();
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Replaced);
  computeResultsAfter(L, Context);
  DeleteDeadPHIs(L.getHeader());
}

} // namespace

void emitChains(const StreamPlan &P, const PassContext &Context) {
  if (!P.Chains.empty())
    Rewriter(P.Root, Context).rewrite(P.Chains);
}

} // namespace cortune::plan
