#include "plan/transform/pack/Journal.h"

#include "analysis/Extent.h"
#include "support/StackBuffer.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace cortune::neon_float {
namespace {

constexpr unsigned MaxBytesPerTrip = StackBuffer::MaxBytes / 4;

/// True if the branches within the loop just choose between values.
bool branchesOnlyChoose(const Loop &L, const PassContext &Context) {
  const auto IsPure = [](const Instruction &I) {
    return !I.mayReadOrWriteMemory() && !I.isIntDivRem();
  };
  return all_of(L.blocks(), [&](const BasicBlock *Block) {
    return Context.get<DominatorTreeAnalysis>().dominates(Block,
                                                          L.getLoopLatch()) ||
           all_of(*Block, IsPure);
  });
}

/// Follows the results of NEON through registers and memory.
bool staysData(LoopPlan &Plan, ArrayRef<Access> Accesses,
               const PassContext &Context) {
  const Loop &L = *Plan.Source;
  SmallSetVector<Instruction *, 32> Unchecked;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (isMovable(I))
        Unchecked.insert(&I);
  // The set grows as it is walked.
  for (size_t Index = 0; Index < Unchecked.size(); ++Index) {
    Instruction *I = Unchecked[Index];
    if (I->isIntDivRem() || I->getType()->isPointerTy() || isa<AssumeInst>(I))
      return false;
    if (I->isTerminator()) {
      if (I->getParent() == L.getLoopLatch() || !branchesOnlyChoose(L, Context))
        return false;
      for (BasicBlock *Block : drop_begin(L.blocks()))
        Unchecked.insert_range(make_pointer_range(Block->phis()));
    }
    if (const auto Store = Access::of(*I); Store && Store->Writes)
      for (const Access &Load : Accesses)
        if (!Load.Writes &&
            mayEverOverlap(Load, *Store, Order::StoreFirst, Context))
          Unchecked.insert(Load.Inst);
    for (User *Reader : I->users()) {
      if (L.contains(cast<Instruction>(Reader)))
        Unchecked.insert(cast<Instruction>(Reader));
      else
        Plan.Unchecked.insert(I);
    }
  }
  return all_of(Plan.Unchecked, [](const Value *Result) {
    const Type *Kind = Result->getType();
    return Kind->isFloatTy() || Kind->isDoubleTy() || Kind->isIntegerTy(32);
  });
}

} // namespace

Verdict planJournal(LoopPlan &Plan, const PassContext &Context) {
  Loop &L = *Plan.Source;
  Journal &Saved = Plan.Saved;
  const SmallVector<Access> Accesses =
      accessesOf(L, Context.get<LoopAnalysis>());
  if (!staysData(Plan, Accesses, Context))
    return refuse(Reason::Obstacle,
                  "a float may decide an address or a branch");
  copy_if(Accesses, std::back_inserter(Saved.Loads),
          [](const Access &Made) { return isa<LoadInst>(Made.Inst); });
  SmallVector<Access> Stores;
  copy_if(Accesses, std::back_inserter(Stores), [&](const Access &Store) {
    return Store.Writes && any_of(Saved.Loads, [&](const Access &Load) {
             return mayEverOverlap(Load, Store, Order::Either, Context);
           });
  });

  const auto &Tree = Context.get<DominatorTreeAnalysis>();
  size_t Covered = 0;
  for (Stream &Each :
       streamsOf(Stores, L, Context.get<ScalarEvolutionAnalysis>())) {
    auto ByAddress = Each.Accesses;
    sort(ByAddress, [](const Access &Left, const Access &Right) {
      return std::pair(Left.Offset, Left.Bytes) <
             std::pair(Right.Offset, Right.Bytes);
    });
    for (const Access &Store : ByAddress) {
      Covered +=
          Tree.dominates(Store.Inst->getParent(), L.getLoopLatch()) ? 1 : 0;
      if (!Saved.Entries.empty() &&
          Saved.Entries.back().Store.Address == Store.Address &&
          Saved.Entries.back().Store.Bytes == Store.Bytes)
        continue;
      Saved.Entries.push_back(
          {Store, Saved.BytesPerTrip, Saved.Written.size()});
      Saved.BytesPerTrip += alignTo(Store.Bytes, Journal::SlotAlignment);
    }
    Saved.Written.push_back(std::move(Each));
  }
  if (Covered < Stores.size() || Saved.BytesPerTrip > MaxBytesPerTrip)
    return refuse(
        Reason::Obstacle,
        "it overwrites what it reads, at places that cannot be listed");
  if (!StackBuffer::canTake(Context.function(), Saved.BytesPerTrip))
    return refuse(Reason::Stack,
                  "what it overwrites could not be saved on the stack");
  return std::nullopt;
}

} // namespace cortune::neon_float
