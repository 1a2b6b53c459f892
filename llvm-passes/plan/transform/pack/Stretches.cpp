#include "plan/transform/pack/Stretches.h"

#include "analysis/Loops.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune::neon_float {
namespace {

/// The code generator analyses the whole function anew for each.
constexpr unsigned MostStretches = 48;
/// What a stretch must save in a call of its function, for the size of its
/// guard.
constexpr double LeastSaving = 12;
/// Each is copied, and its value keeps a register until the check.
constexpr unsigned MostHeldStores = 16;

bool isScalar(const Value *V) {
  return V->getType()->isIntOrPtrTy() || V->getType()->isFloatingPointTy();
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

/// Prices a copy of the stretch.
double savingOf(const Found &Range, const Core &Cpu) {
  Function &F = *Range.First->getFunction();
  BasicBlock *Copy = BasicBlock::Create(F.getContext(), "", &F);
  ValueToValueMapTy Copies;
  for (const Instruction &I : make_range(Range.First->getIterator(),
                                         std::next(Range.Last->getIterator())))
    Copies[&I] = &*I.clone()->insertInto(Copy, Copy->end());
  BranchInst::Create(Range.First->getParent(), Copy);
  remapInstructionsInBlocks(Copy, Copies);
  const double Saving = estimate(*Copy, Cpu).Cycles -
                        estimate(*Copy, Cpu, {.FloatsOnNeon = true}).Cycles;
  Copy->dropAllReferences();
  Copy->eraseFromParent();
  // The guard tests the pause and the flags, and waits for NEON's last result.
  // A comparison would have waited for FPSCR anyway.
  return Saving - Cpu.timing("load").Result - 2 * Cpu.timing("branch").Issue -
         Cpu.timing("neon_float_d").Result -
         (comparesFloats(*Range.Last) ? 0 : Cpu.timing("fpscr_to_core").Result);
}

/// Takes in a run of stores that only the guard kept out, since those of
/// neighbours then merge.
StretchPlan withStores(const Found &Range) {
  const StretchPlan Plain{Range.First, Range.Last, false};
  if (comparesFloats(*Range.Last) ||
      any_of(make_range(Range.First->getIterator(),
                        std::next(Range.Last->getIterator())),
             IsaPred<StoreInst>))
    return Plain;
  SmallVector<Instruction *> Stores;
  for (Instruction *I = Range.Last->getNextNode();
       Stores.size() < MostHeldStores; I = I->getNextNode()) {
    const auto *Store = dyn_cast<StoreInst>(I);
    if (Store && Store->isSimple() && getLoadStoreType(I)->isFloatTy())
      Stores.push_back(I);
    else if (!isa<GetElementPtrInst>(I) || !isScalar(I))
      break;
  }
  return Stores.size() < 2 ? Plain
                           : StretchPlan{Range.First, Stores.back(), true};
}

} // namespace

SmallVector<StretchPlan> planStretches(const PassContext &Context,
                                       unsigned MinOperations,
                                       unsigned MaxSize) {
  SmallVector<StretchPlan> Plans;
  for (const Found &Range : findStretches(Context, MinOperations, MaxSize)) {
    if (savingOf(Range, Context.core()) * std::min(Range.Runs, 1.0) >=
        LeastSaving)
      Plans.push_back(withStores(Range));
    else
      Context.declined(*Range.Last, Reason::SmallGain,
                       "the guard would cost more than NEON saves");
  }
  return Plans;
}

} // namespace cortune::neon_float
