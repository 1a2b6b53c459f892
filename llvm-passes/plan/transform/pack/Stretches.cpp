#include "plan/transform/pack/Stretches.h"

#include "analysis/Loops.h"
#include "plan/emit/QuickGuard.h"
#include "plan/transform/pack/Packer.h"
#include "support/Assembly.h"
#include "target/Access.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune::neon_float {
namespace {

/// The code generator analyses the whole function anew for each.
constexpr unsigned MostStretches = 48;
/// Testing the pause and the flags, and the wait for NEON's last result.
constexpr double TestCycles = 10;
/// What a stretch must save in a call of its function, for the size of its
/// guard.
constexpr double LeastSaving = 12;

bool isScalar(const Value *V) {
  return V->getType()->isIntOrPtrTy() || V->getType()->isFloatingPointTy();
}

bool comparesFloats(const Instruction &I) {
  return isa<FCmpInst>(I) && I.getOperand(0)->getType()->isFloatTy();
}

/// True if \p I could pass an unchecked float on to an address or a divisor.
bool leavesFloats(const Instruction &I) {
  const auto IsFloat = [](const Value *V) {
    return V->getType()->isFloatingPointTy();
  };
  if (isa<FCmpInst>(I))
    return !I.hasOneUse() || !isa<SelectInst>(I.user_back()) ||
           !isMovable(*I.user_back());
  return !isa<StoreInst>(I) && !IsFloat(&I) &&
         any_of(I.operand_values(), IsFloat);
}

/// Without its type: a store may reuse memory that was read as another.
MemoryLocation placeOf(const Instruction &Access) {
  return MemoryLocation::get(&Access).getWithoutAATags();
}

/// Instructions that give the same result if they run a second time.
class Stretch {
public:
  /// False if \p I does not belong.
  bool extend(Instruction &I, const PassContext &Context);
  /// Lets it end in the comparison \p Next, which did not belong.
  void close(Instruction &Next);

  Instruction *First = nullptr;
  /// The last operation for NEON, or the last store after it.
  Instruction *Last = nullptr;
  unsigned Operations = 0;
  unsigned Size = 0;

private:
  bool admits(Instruction &I, const PassContext &Context);

  SmallVector<Access> Accesses;
};

bool Stretch::admits(Instruction &I, const PassContext &Context) {
  if (!all_of(I.operand_values(), isScalar) || leavesFloats(I))
    return false;
  if (!isa<LoadInst, StoreInst>(I))
    return isScalar(&I) && !I.isIntDivRem() &&
           I.getOpcode() != Instruction::FRem &&
           (isMovable(I) ||
            isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst,
                GetElementPtrInst, MinMaxIntrinsic, FreezeInst>(I));
  const auto Made = Access::of(I);
  const auto Clashes = [&](const Access &Other) {
    return Other.Writes != Made->Writes &&
           !Context.get<AAManager>().isNoAlias(placeOf(I),
                                               placeOf(*Other.Inst));
  };
  if (!Made || Made->Via == Access::Unit::Neon || any_of(Accesses, Clashes))
    return false;
  Accesses.push_back(*Made);
  return true;
}

bool Stretch::extend(Instruction &I, const PassContext &Context) {
  if (!admits(I, Context))
    return false;
  if (!First && !isMovable(I) &&
      !(isa<LoadInst>(I) && I.getType()->isFloatTy())) {
    Accesses.clear();
    return true;
  }
  if (!First)
    First = &I;
  Size += isa<GetElementPtrInst>(I) ? 0 : 1;
  Operations += isMovable(I) ? 1 : 0;
  if (isMovable(I) || (isa<StoreInst>(I) && Last))
    Last = &I;
  return true;
}

void Stretch::close(Instruction &Next) {
  if (comparesFloats(Next) && !Next.use_empty())
    Last = &Next;
}

bool mayCopy(const BasicBlock &Block, const PassContext &Context) {
  const Function &F = Context.function();
  const Loop *L = Context.get<LoopAnalysis>().getLoopFor(&Block);
  for (const Loop *Around = L; Around; Around = Around->getParentLoop())
    if (findOptionMDForLoop(Around, GuardedMark))
      return false;
  if (!L)
    return !F.hasOptSize() && !F.hasFnAttribute(Attribute::Cold);
  return mayGrow(*L) && !isRemainder(*L) &&
         !(L->isInnermost() && usesVectors(*L));
}

struct Found {
  Instruction *First;
  Instruction *Last;
  /// In a call of its function.
  double Runs;
};

SmallVector<Found> findStretches(const PassContext &Context,
                                 unsigned MinOperations, unsigned MaxSize) {
  SmallVector<Found> All;
  for (BasicBlock &Block : Context.function()) {
    if (count_if(Block, isMovable) < MinOperations || !mayCopy(Block, Context))
      continue;
    const size_t Earlier = All.size();
    Stretch Open;
    for (Instruction &I : Block) {
      if (Open.Size < MaxSize && Open.extend(I, Context))
        continue;
      Open.close(I);
      if (Open.Operations >= MinOperations)
        All.push_back({Open.First, Open.Last, runsOf(Block, Context)});
      // An alloca is static only within the entry block.
      if (isa<AllocaInst>(I))
        All.truncate(Earlier);
      const bool IsTaken = Open.Last == &I;
      Open = {};
      if (!IsTaken)
        Open.extend(I, Context);
    }
  }
  stable_sort(All,
              [](const Found &A, const Found &B) { return A.Runs > B.Runs; });
  All.truncate(std::min<size_t>(All.size(), MostStretches));
  return All;
}

double savingOf(BasicBlock &Body, const Core &Cpu) {
  const bool Compares = comparesFloats(*Body.getTerminator()->getPrevNode());
  return estimate(Body, Cpu).Cycles -
         estimate(Body, Cpu, {.FloatsOnNeon = true}).Cycles - TestCycles -
         (Compares ? 0 : Cpu.timing("fpscr_to_core").Result);
}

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

} // namespace

bool packStretches(const PassContext &Context, unsigned MinOperations,
                   unsigned MaxSize) {
  Function &F = Context.function();
  const SmallVector<Found> All = findStretches(Context, MinOperations, MaxSize);
  if (All.empty())
    return false;
  SmallVector<BasicBlock *> Bodies;
  for (const auto &[First, Last, Runs] : All) {
    BasicBlock *Body = First->getParent()->splitBasicBlock(First, "stretch");
    BasicBlock *After = Body->splitBasicBlock(Last->getNextNode());
    if (savingOf(*Body, Context.core()) * std::min(Runs, 1.0) >= LeastSaving) {
      Context.applied(
          *Last, "Guarded",
          "runs on NEON, and again on the VFP if a denormal occurs");
      plan::addQuickGuard(*Body);
      Bodies.push_back(Body);
      continue;
    }
    Context.declined(*Last, Reason::SmallGain,
                     "the guard would cost more than NEON saves");
    MergeBlockIntoPredecessor(After);
    MergeBlockIntoPredecessor(Body);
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
  for (BasicBlock *Body : Bodies) {
    cast<BranchInst>(Body->getTerminator())
        ->setCondition(ConstantInt::getFalse(F.getContext()));
    ConstantFoldTerminator(Body);
  }
  Context.analyses().invalidate(F, PreservedAnalyses::none());
  return true;
}

} // namespace cortune::neon_float
