#include "plan/emit/pack/Loops.h"

#include "analysis/Loops.h"
#include "plan/emit/FloatGuard.h"
#include "plan/emit/pack/Packer.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune::neon_float {
namespace {

Value *offsetBy(IRBuilder<> &Builder, Value *Pointer, int64_t Bytes) {
  return Builder.CreatePtrAdd(
      Pointer, ConstantInt::getSigned(Builder.getInt32Ty(), Bytes));
}

/// True for two words that one instruction can move.
bool arePair(const Journal::Entry &Low, const Journal::Entry &High) {
  constexpr unsigned WordBytes = 4;
  return Low.Stream == High.Stream && Low.Store.Bytes == WordBytes &&
         High.Store.Bytes == WordBytes && Low.Store.alignment() >= WordBytes &&
         High.Store.Offset == Low.Store.Offset + WordBytes;
}

} // namespace

/// Any earlier load will do. If a store has come between, it is that store's
/// entry which counts.
Value *GuardedLoop::oldValue(const Journal::Entry &Saved,
                             const PassContext &Context) {
  Type *Stored = getLoadStoreType(Saved.Store.Inst);
  const Access &First = Plan.Saved.Written[Saved.Stream].Accesses.front();
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  for (const Access &Load : Plan.Saved.Loads)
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

/// Makes the loop fill the journal, from its start each time it is entered.
void GuardedLoop::record(const PassContext &Context) {
  if (Entries.empty())
    return;
  Builder.SetInsertPoint(L.getHeader(), L.getHeader()->begin());
  Page = Builder.CreatePHI(Builder.getPtrTy(), 2, "journal");
  Builder.SetInsertPoint(L.getLoopLatch()->getTerminator());
  Page->addIncoming(PoisonValue::get(Page->getType()), L.getLoopPreheader());
  Page->addIncoming(offsetBy(Builder, Page, Plan.Saved.BytesPerTrip),
                    L.getLoopLatch());
  SmallVector<Value *> Old;
  for (const Journal::Entry &Saved : Entries) {
    Builder.SetInsertPoint(
        Plan.Saved.Written[Saved.Stream].Accesses.front().Inst);
    Old.push_back(oldValue(Saved, Context));
  }
  for (const auto [Saved, Before] : zip_equal(Entries, Old)) {
    Builder.SetInsertPoint(
        Plan.Saved.Written[Saved.Stream].Accesses.front().Inst);
    Builder.CreateAlignedStore(Before, offsetBy(Builder, Page, Saved.Slot),
                               Journal::SlotAlignment);
  }
}

/// Takes back \p Count iterations, from number \p First on. It goes backwards,
/// so that the oldest value of a place is restored last.
void GuardedLoop::undo(Value *First, Value *Count) {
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
  Value *PageSize = Builder.getInt32(Plan.Saved.BytesPerTrip);
  Value *PagesEnd = Beyond(Buffer, PageSize, Count);
  SmallVector<Value *> Places;
  for (const auto [Start, Step] : zip_equal(Starts, Steps))
    Places.push_back(Beyond(Start, Step, End));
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
  for (auto [Place, Step] : zip_equal(Places, Steps))
    Place = Retreating(Place, Step);
  for (size_t Left = Entries.size(); Left > 0;) {
    const bool IsPair =
        Left > 1 && arePair(Entries[Left - 2], Entries[Left - 1]);
    Left -= IsPair ? 2 : 1;
    const Journal::Entry &Saved = Entries[Left];
    Value *Old = Builder.CreateAlignedLoad(
        IsPair ? Builder.getDoubleTy() : getLoadStoreType(Saved.Store.Inst),
        offsetBy(Builder, Earlier, Saved.Slot), Journal::SlotAlignment);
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

/// \p Checkpoint has the values of the loop's phis when the strip began.
void GuardedLoop::resumeOnVfp(BasicBlock &Undone,
                              ArrayRef<Value *> Checkpoint) {
  BasicBlock *Entry = Slow->getLoopPreheader();
  BasicBlock *Fork = Entry->getSinglePredecessor();
  BranchInst::Create(Entry, &Undone);
  for (auto [Phi, Kept] : zip_equal(Slow->getHeader()->phis(), Checkpoint)) {
    auto *Resume = PHINode::Create(Phi.getType(), 2, "resume", Entry->begin());
    Resume->addIncoming(Phi.getIncomingValueForBlock(Entry), Fork);
    Resume->addIncoming(Kept, &Undone);
    Phi.setIncomingValueForBlock(Entry, Resume);
  }
}

GuardedLoop::GuardedLoop(LoopPlan Chosen, const PassContext &Context)
    : Plan(std::move(Chosen)), Builder(L.getHeader()->getContext()) {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const SCEV *Repeats = Evolution.getBackedgeTakenCount(&L);
  Builder.SetInsertPoint(L.getLoopPreheader()->getTerminator());
  Trips = SCEVExpander(Evolution, "trips")
              .expandCodeFor(Evolution.getAddExpr(
                                 Repeats, Evolution.getOne(Repeats->getType())),
                             nullptr, Builder.GetInsertPoint());
  SCEVExpander Expander(Evolution, "journal");
  for (const Stream &Each : Plan.Saved.Written) {
    Starts.push_back(Each.start(Expander));
    Steps.push_back(
        Expander.expandCodeFor(Each.step(), nullptr, Builder.GetInsertPoint()));
  }
  // A count that wrapped to zero goes the slow way too.
  Slow = &versionLoop(
      L, Builder.CreateICmpUGE(Trips, Builder.getInt32(Plan.MinTrips)),
      Admits::Original, Context);
  leaveAlone(*Slow->getLoopLatch()->getTerminator());
  addStringMetadataToLoop(&L, GuardedMark, 1);
  Carried = to_vector(make_pointer_range(L.getHeader()->phis()));
  record(Context);
}

void GuardedLoop::addStrips() {
  BasicBlock *Entry = L.getLoopPreheader();
  BasicBlock *Latch = L.getLoopLatch();
  BasicBlock *Exit = L.getExitBlock();
  SmallVector<Value *> Checkpoint;
  SmallVector<Value *> Next;
  for (const PHINode *Phi : Carried) {
    Checkpoint.push_back(Phi->getIncomingValueForBlock(Entry));
    Next.push_back(Phi->getIncomingValueForBlock(Latch));
  }

  Entry->getTerminator()->eraseFromParent();
  Builder.SetInsertPoint(Entry);
  plan::FloatGuard Guard(Builder, guard::readStatus(Builder), guard::Flushed,
                         Entries.empty() ? 0 : StackBuffer::MaxBytes);
  Buffer = Guard.buffer();
  Value *Length = Trips;
  if (Buffer) {
    Page->setIncomingValue(0, Buffer);
    Guard.repeat(Trips, to_vector(make_pointer_range(Checkpoint)));
    Length = Builder.CreateBinaryIntrinsic(
        Intrinsic::umin, Builder.CreateSub(Trips, Guard.done()),
        Builder.getInt32(StackBuffer::MaxBytes / Plan.Saved.BytesPerTrip));
  }
  for (const auto [Phi, Kept] : zip_equal(Carried, Checkpoint))
    Phi->setIncomingValueForBlock(Entry, Kept);
  guard::beginStrip(Builder);
  L.getHeader()->replacePhiUsesWith(Entry, Builder.GetInsertBlock());
  Builder.CreateBr(L.getHeader());
  if (Buffer)
    endAfter(L, Length);

  BasicBlock *Check = BasicBlock::Create(Exit->getContext(), "strip.check",
                                         Exit->getParent(), Exit);
  Latch->getTerminator()->replaceSuccessorWith(Exit, Check);
  Builder.SetInsertPoint(Check);
  BasicBlock *Undone = Guard.end(
      {Length, Plan.Unchecked.getArrayRef(), Next, guard::RoundingMode},
      [&] { undo(Guard.done(), Length); });
  resumeOnVfp(*Undone, Checkpoint);
  Builder.CreateBr(Exit);
  Exit->replacePhiUsesWith(Latch, Builder.GetInsertBlock());
}

void GuardedLoop::finish(std::deque<GuardedLoop> &All,
                         const PassContext &Context) {
  if (All.empty())
    return;
  SmallVector<BasicBlock *> Headers;
  for (GuardedLoop &Each : All) {
    Each.addStrips();
    Headers.push_back(Each.L.getHeader());
  }
  Function &F = Context.function();
  Context.analyses().invalidate(F, PreservedAnalyses::none());
  for (const BasicBlock *Header : Headers) {
    Loop &Fast = *Context.get<LoopAnalysis>().getLoopFor(Header);
    canonicalize(Fast, Context);
    packLoop(Fast, Context);
  }
  Context.analyses().invalidate(F, PreservedAnalyses::none());
}

} // namespace cortune::neon_float
