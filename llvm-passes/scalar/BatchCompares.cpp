// cortune-batch-compares: waits once for several comparisons of floats.
//
//   if (x < left || x > right)       vcmp.f32 s0, s1
//     return;                        vmrs     r0, fpscr
//                                    vcmp.f32 s0, s2
//                                    vmrs     r1, fpscr
//
// On the Cortex-A8 the core stands still for twenty cycles after a transfer
// from the VFP, but transfers that follow each other share that wait. So a
// comparison takes along those that are likely to follow it. Only comparisons
// and loads that cannot fault run where the source would not have run them.

#include "analysis/Loops.h"
#include "support/FloatStatus.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter MaxBatch{"max-batch", 4, 1, 6,
                             "Most comparisons to wait for at once; each "
                             "result takes a core register"};

/// How far to look ahead.
constexpr unsigned MostBlocks = 24;
constexpr unsigned MostInstructions = 300;
constexpr unsigned MostMoved = 8;

/// With `-ffast-math`, a choice by a comparison may need no flags.
FCmpInst *asTransfer(Instruction &I) {
  auto *Test = dyn_cast<FCmpInst>(&I);
  if (!Test || Test->use_empty() || isa<Constant>(Test->getOperand(0)) ||
      (Test->hasNoNaNs() && all_of(Test->users(), IsaPred<SelectInst>)))
    return nullptr;
  const Type *Compared = Test->getOperand(0)->getType();
  return Compared->isFloatTy() || Compared->isDoubleTy() ? Test : nullptr;
}

/// A call may set flush-to-zero mode, and assembly may be a guard.
bool endsReach(const Instruction &I, const PassContext &Context) {
  return isa<CallBase>(I) &&
         (!isa<IntrinsicInst>(I) || isCall(I, Context) ||
          (I.mayHaveSideEffects() &&
           !cast<IntrinsicInst>(I).isAssumeLikeIntrinsic() &&
           cast<IntrinsicInst>(I).getIntrinsicID() != Intrinsic::prefetch));
}

class Batch {
public:
  Batch(FCmpInst &Leader, const PassContext &Context)
      : Leader(Leader), Context(Context), Distinct{&Leader}, All{&Leader} {}

  /// Looks through the blocks that only the leader's leads to.
  void gather();
  /// Returns the number of comparisons that it has replaced.
  size_t emit();

private:
  /// Returns whether the look ahead goes on after \p Block.
  bool scan(BasicBlock &Block, BasicBlock::iterator From);
  void consider(FCmpInst &Test);
  bool isSureToReach(const BasicBlock &Target) const;
  /// Adds to \p Moved what must go before the leader for \p V to be there.
  bool canHave(Value *V, SmallSetVector<Instruction *, 8> &Moved,
               unsigned Depth = 0) const;
  size_t placeOf(const FCmpInst &Test) const {
    return find_if(Distinct,
                   [&](const FCmpInst *Other) {
                     return equal(Other->operand_values(),
                                  Test.operand_values());
                   }) -
           Distinct.begin();
  }

  FCmpInst &Leader;
  const PassContext &Context;
  SmallVector<FCmpInst *> Distinct;
  SmallVector<FCmpInst *> All;
  /// The blocks that were looked through to their ends.
  SmallPtrSet<const BasicBlock *, 16> Crossed;
  /// The instructions on the way, and the loads among them that follow a store.
  SmallPtrSet<const Instruction *, 32> Passed;
  SmallPtrSet<const Instruction *, 8> Stale;
  bool HasStored = false;
};

bool Batch::isSureToReach(const BasicBlock &Target) const {
  const BasicBlock *First = Leader.getParent();
  SmallSetVector<const BasicBlock *, 16> Way;
  Way.insert(First);
  for (size_t Next = 0; Next < Way.size(); ++Next) {
    if (Way[Next] == &Target)
      continue;
    if (!Crossed.contains(Way[Next]) || succ_empty(Way[Next]) ||
        is_contained(successors(Way[Next]), First))
      return false;
    Way.insert_range(successors(Way[Next]));
  }
  return true;
}

bool Batch::canHave(Value *V, SmallSetVector<Instruction *, 8> &Moved,
                    unsigned Depth) const {
  using namespace PatternMatch;
  auto *I = dyn_cast<Instruction>(V);
  const auto &Tree = Context.get<DominatorTreeAnalysis>();
  const auto IsThere = [&](Value *Part) {
    return !isa<Instruction>(Part) || Tree.dominates(Part, &Leader);
  };
  if (!I || IsThere(I) || Moved.contains(I))
    return true;
  if (Depth == MostMoved || !Passed.contains(I) || Stale.contains(I))
    return false;
  const bool RunsAnyway = isSureToReach(*I->getParent());
  const bool MayMove =
      isa<LoadInst>(I)
          ? cast<LoadInst>(I)->isSimple() &&
                (RunsAnyway ||
                 (IsThere(I->getOperand(0)->stripInBoundsConstantOffsets()) &&
                  isSafeToSpeculativelyExecute(I, &Leader, nullptr, &Tree)))
          : isa<GetElementPtrInst, UnaryOperator>(I) ||
                match(I, m_FAbs(m_Value())) ||
                (RunsAnyway && I->getType()->isFloatingPointTy() &&
                 isa<BinaryOperator, CastInst>(I) &&
                 I->getOpcode() != Instruction::FRem &&
                 I->getOperand(0)->getType()->getPrimitiveSizeInBits() <=
                     (I->getOperand(0)->getType()->isIntegerTy() ? 32 : 64));
  if (!MayMove || !all_of(I->operand_values(), [&](Value *Operand) {
        return canHave(Operand, Moved, Depth + 1);
      }))
    return false;
  Moved.insert(I);
  return Moved.size() <= MostMoved;
}

void Batch::consider(FCmpInst &Test) {
  if (placeOf(Test) != Distinct.size())
    return All.push_back(&Test);
  const Core &Cpu = Context.core();
  const int Cost = Cpu.timing("vfp_compare").Issue + 2;
  const double Chance =
      runsOf(*Test.getParent(), Context) / runsOf(*Leader.getParent(), Context);
  SmallSetVector<Instruction *, 8> Moved;
  if (Distinct.size() == size_t(Context[MaxBatch]) ||
      Chance * (Cpu.timing("status_to_core").Result + Cost) <= Cost ||
      !all_of(Test.operand_values(),
              [&](Value *Operand) { return canHave(Operand, Moved); }))
    return;
  for (Instruction *I : Moved) {
    I->dropUBImplyingAttrsAndMetadata();
    I->moveBefore(Leader.getIterator());
    I->updateLocationAfterHoist();
  }
  Distinct.push_back(&Test);
  All.push_back(&Test);
}

bool Batch::scan(BasicBlock &Block, BasicBlock::iterator From) {
  for (Instruction &I : make_early_inc_range(make_range(From, Block.end()))) {
    if (endsReach(I, Context) || Passed.size() == MostInstructions)
      return false;
    Passed.insert(&I);
    if (HasStored && I.mayReadFromMemory())
      Stale.insert(&I);
    HasStored |= I.mayWriteToMemory();
    if (FCmpInst *Test = asTransfer(I))
      consider(*Test);
  }
  return true;
}

void Batch::gather() {
  BasicBlock *First = Leader.getParent();
  const LoopInfo &Loops = Context.get<LoopAnalysis>();
  SmallSetVector<BasicBlock *, 16> Seen;
  Seen.insert(First);
  for (size_t Next = 0; Next < std::min<size_t>(Seen.size(), MostBlocks);
       ++Next) {
    BasicBlock *Block = Seen[Next];
    if (!scan(*Block, Block == First ? std::next(Leader.getIterator())
                                     : Block->begin()))
      continue;
    Crossed.insert(Block);
    for (BasicBlock *After : successors(Block))
      if (Loops.getLoopFor(After) == Loops.getLoopFor(First) &&
          all_of(predecessors(After), [&](const BasicBlock *Before) {
            return Crossed.contains(Before);
          }))
        Seen.insert(After);
  }
}

size_t Batch::emit() {
  const auto IsElsewhere = [&](const FCmpInst *Test) {
    return Test->getParent() != Leader.getParent();
  };
  // Within a block, LLVM compares the same operands only once.
  if (Distinct.size() == 1 && none_of(All, IsElsewhere))
    return 0;
  Context.applied(Leader, "Batched",
                  "waits once for " + Twine(All.size()) + " comparisons");
  IRBuilder<> Builder(&Leader);
  const SmallVector<Value *> Statuses = guard::compareAll(Builder, Distinct);
  SmallVector<Value *> Outcomes;
  for (FCmpInst *Test : All) {
    Builder.SetInsertPoint(Test);
    Outcomes.push_back(
        guard::outcomeOf(Builder, *Test, Statuses[placeOf(*Test)]));
  }
  for (const auto [Test, Outcome] : zip_equal(All, Outcomes)) {
    Test->replaceAllUsesWith(Outcome);
    Test->eraseFromParent();
  }
  return All.size();
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  if (!Context.core().transfersStall() || !Context.mayAddNeon() ||
      F.hasOptSize() || F.hasFnAttribute(Attribute::StrictFP) ||
      count_if(instructions(F), asTransfer) < 2)
    return PreservedAnalyses::all();
  SmallVector<WeakVH> Tests;
  for (BasicBlock *Block : ReversePostOrderTraversal(&F))
    for (Instruction &I : *Block)
      if (asTransfer(I))
        Tests.emplace_back(&I);
  size_t Replaced = 0;
  for (Value *Test : Tests) {
    if (!Test)
      continue;
    Batch Together(*cast<FCmpInst>(Test), Context);
    Together.gather();
    Replaced += Together.emit();
  }
  return Replaced != 0 ? PreservedAnalyses::none().preserveSet<CFGAnalyses>()
                       : PreservedAnalyses::all();
}

const PassInfo
    Info("cortune-batch-compares",
         "Waits once for several comparisons of floats on the Cortex-A8",
         {&MaxBatch}, run);

} // namespace
} // namespace cortune
