#include "plan/transform/pack/Journal.h"

#include "analysis/Extent.h"
#include "analysis/Loops.h"
#include "plan/transform/pack/Packer.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune::neon_float {
namespace {

constexpr unsigned MaxBytesPerTrip = StackBuffer::MaxBytes / 4;
constexpr Align SlotAlignment = Align::Constant<4>();

Value *offsetBy(IRBuilder<> &Builder, Value *Pointer, int64_t Bytes) {
  return Builder.CreatePtrAdd(
      Pointer, ConstantInt::getSigned(Builder.getInt32Ty(), Bytes));
}

} // namespace

/// True if the branches within the loop just choose between values.
bool Journal::branchesOnlyChoose() const {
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
bool Journal::staysData(ArrayRef<Access> Accesses) {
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
      if (I->getParent() == L.getLoopLatch() || !branchesOnlyChoose())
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
        Results.insert(I);
    }
  }
  return all_of(Results, [](const Value *Result) {
    const Type *Kind = Result->getType();
    return Kind->isFloatTy() || Kind->isDoubleTy() || Kind->isIntegerTy(32);
  });
}

Journal::Journal(Loop &L, const PassContext &Context) : L(L), Context(Context) {
  const SmallVector<Access> Accesses =
      accessesOf(L, Context.get<LoopAnalysis>());
  if (!staysData(Accesses)) {
    Obstacle =
        refuse(Reason::Obstacle, "a float may decide an address or a branch");
    return;
  }
  copy_if(Accesses, std::back_inserter(Loads),
          [](const Access &Made) { return isa<LoadInst>(Made.Inst); });
  SmallVector<Access> Stores;
  copy_if(Accesses, std::back_inserter(Stores), [&](const Access &Store) {
    return Store.Writes && any_of(Loads, [&](const Access &Load) {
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
      if (!Entries.empty() && Entries.back().Store.Address == Store.Address &&
          Entries.back().Store.Bytes == Store.Bytes)
        continue;
      Entries.push_back({Store, BytesPerTrip, Written.size()});
      BytesPerTrip += alignTo(Store.Bytes, SlotAlignment);
    }
    Written.push_back({std::move(Each)});
  }
  if (Covered < Stores.size() || BytesPerTrip > MaxBytesPerTrip)
    Obstacle =
        refuse(Reason::Obstacle,
               "it overwrites what it reads, at places that cannot be listed");
  else if (!StackBuffer::canTake(Context.function(), BytesPerTrip))
    Obstacle = refuse(Reason::Stack,
                      "what it overwrites could not be saved on the stack");
}

unsigned Journal::capacity() const {
  return StackBuffer::MaxBytes / BytesPerTrip;
}

void Journal::prepare() {
  SCEVExpander Expander(Context.get<ScalarEvolutionAnalysis>(), "journal");
  for (WrittenStream &Each : Written) {
    Each.Start = Each.Stores.start(Expander);
    Each.Step = Expander.expandCodeFor(Each.Stores.step(), nullptr,
                                       L.getLoopPreheader()->getTerminator());
  }
}

/// Any earlier load will do. If a store has come between, it is that store's
/// entry which counts.
Value *Journal::oldValue(const Entry &Saved, IRBuilder<> &Builder) const {
  Type *Stored = getLoadStoreType(Saved.Store.Inst);
  const Access &First = Written[Saved.Stream].Stores.Accesses.front();
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  for (const Access &Load : Loads)
    if (Load.Inst->getType() == Stored &&
        Context.get<DominatorTreeAnalysis>().dominates(Load.Inst, First.Inst) &&
        constantDistance(Evolution.getSCEV(First.pointer()),
                         Evolution.getSCEV(Load.pointer()),
                         Evolution) == Saved.Store.Offset)
      return Load.Inst;
  return Builder.CreateAlignedLoad(
      Stored, offsetBy(Builder, First.pointer(), Saved.Store.Offset),
      Saved.Store.alignment());
}

void Journal::record() {
  if (Entries.empty())
    return;
  IRBuilder<> Builder(L.getHeader(), L.getHeader()->begin());
  Page = Builder.CreatePHI(Builder.getPtrTy(), 2, "journal");
  Builder.SetInsertPoint(L.getLoopLatch()->getTerminator());
  Page->addIncoming(PoisonValue::get(Page->getType()), L.getLoopPreheader());
  Page->addIncoming(offsetBy(Builder, Page, BytesPerTrip), L.getLoopLatch());
  SmallVector<Value *> Old;
  for (const Entry &Saved : Entries) {
    Builder.SetInsertPoint(Written[Saved.Stream].Stores.Accesses.front().Inst);
    Old.push_back(oldValue(Saved, Builder));
  }
  for (const auto [Saved, Before] : zip_equal(Entries, Old)) {
    Builder.SetInsertPoint(Written[Saved.Stream].Stores.Accesses.front().Inst);
    Builder.CreateAlignedStore(Before, offsetBy(Builder, Page, Saved.Slot),
                               SlotAlignment);
  }
}

void Journal::useBuffer(Value *Space) {
  Buffer = Space;
  if (Buffer)
    Page->setIncomingValue(0, Buffer);
}

bool Journal::Entry::pairsWith(const Entry &Next) const {
  constexpr unsigned WordBytes = 4;
  return Stream == Next.Stream && Store.Bytes == WordBytes &&
         Next.Store.Bytes == WordBytes && Store.alignment() >= WordBytes &&
         Next.Store.Offset == Store.Offset + WordBytes;
}

/// Goes backwards, so that the oldest value of a place is restored last.
void Journal::undo(IRBuilder<> &Builder, Value *First, Value *Count) {
  if (Entries.empty())
    return;
  BasicBlock *Before = Builder.GetInsertBlock();
  Function *F = Before->getParent();
  BasicBlock *Body = BasicBlock::Create(F->getContext(), "undo", F);
  BasicBlock *After = BasicBlock::Create(F->getContext(), "undone", F);
  // Frozen, or strength reduction would keep them up to date in every strip.
  Value *End = Builder.CreateFreeze(Builder.CreateAdd(First, Count));
  const auto Beyond = [&](Value *Start, Value *Step, Value *Trips) {
    return Builder.CreateFreeze(
        Builder.CreatePtrAdd(Start, Builder.CreateMul(Trips, Step)));
  };
  Value *PageSize = Builder.getInt32(BytesPerTrip);
  Value *PagesEnd = Beyond(Buffer, PageSize, Count);
  SmallVector<Value *> Places;
  for (const WrittenStream &Each : Written)
    Places.push_back(Beyond(Each.Start, Each.Step, End));
  Builder.CreateBr(Body);

  Builder.SetInsertPoint(Body);
  const auto Retreating = [&](Value *From, Value *Step) {
    auto *Phi = PHINode::Create(From->getType(), 2, "", Body->begin());
    Value *Next = Builder.CreatePtrAdd(Phi, Builder.CreateNeg(Step));
    Phi->addIncoming(From, Before);
    Phi->addIncoming(Next, Body);
    return Next;
  };
  Value *Earlier = Retreating(PagesEnd, PageSize);
  for (auto [Place, Each] : zip_equal(Places, Written))
    Place = Retreating(Place, Each.Step);
  for (size_t Left = Entries.size(); Left > 0;) {
    const bool IsPair =
        Left > 1 && Entries[Left - 2].pairsWith(Entries[Left - 1]);
    Left -= IsPair ? 2 : 1;
    const Entry &Saved = Entries[Left];
    Value *Old = Builder.CreateAlignedLoad(
        IsPair ? Builder.getDoubleTy() : getLoadStoreType(Saved.Store.Inst),
        offsetBy(Builder, Earlier, Saved.Slot), SlotAlignment);
    // Volatile, so that it is not moved through core registers.
    Builder.CreateAlignedStore(
        Old, offsetBy(Builder, Places[Saved.Stream], Saved.Store.Offset),
        Saved.Store.alignment(), /*isVolatile=*/true);
  }
  Instruction *BackEdge =
      Builder.CreateCondBr(Builder.CreateICmpEQ(Earlier, Buffer), After, Body);
  annotate(*BackEdge, RemainderMark, 1);
  Builder.SetInsertPoint(After);
}

} // namespace cortune::neon_float
