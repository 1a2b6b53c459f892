#include "plan/emit/Versions.h"

#include "llvm/Analysis/DomTreeUpdater.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// On a preload: a number of its own, and how many iterations share its line.
constexpr StringLiteral SharedLineMark = "cortune.line";

void storeLast(BasicBlock &Body) {
  SmallVector<Instruction *> Stores;
  for (Instruction &I : Body)
    if (isa<StoreInst>(I))
      Stores.push_back(&I);
  for (Instruction *Store : Stores)
    Store->moveBefore(Body.getTerminator()->getIterator());
}

void loadStreamsFirst(Loop &L, ScalarEvolution &Evolution) {
  BasicBlock &Body = *L.getHeader();
  const auto FirstStore = find_if(Body, IsaPred<StoreInst>);
  const auto IsAhead = [&](Value *Operand) {
    const auto *Source = dyn_cast<Instruction>(Operand);
    return !Source || Source->getParent() != &Body ||
           Source->comesBefore(&*FirstStore);
  };
  for (Instruction &I :
       make_early_inc_range(make_range(FirstStore, Body.end())))
    if ((isStreamed(I, L, Evolution) || isa<GetElementPtrInst>(I) ||
         I.getOpcode() == Instruction::Add ||
         I.getOpcode() == Instruction::Or) &&
        all_of(I.operand_values(), IsAhead))
      I.moveBefore(FirstStore);
}

void erasePreload(Instruction &Preload) {
  Value *Address = Preload.getOperand(0);
  Preload.eraseFromParent();
  RecursivelyDeleteTriviallyDeadInstructions(Address);
}

/// Of the copies that unrolling made of a preload, keeps one for each line.
void dropRepeatedPreloads(Loop &Unrolled, const LoopInfo &Loops) {
  DenseMap<const MDNode *, unsigned> Seen;
  for (const Access &Made : accessesOf(Unrolled, Loops)) {
    const MDNode *Mark = Made.Inst->getMetadata(SharedLineMark);
    if (!Mark)
      continue;
    Made.Inst->setMetadata(SharedLineMark, nullptr);
    if (Seen[Mark]++ % mdconst::extract<ConstantInt>(Mark->getOperand(0))
                           ->getZExtValue() !=
        0)
      erasePreload(*Made.Inst);
  }
}

class Emitter {
public:
  Emitter(const StreamPlan &P, const PassContext &Context)
      : P(P), L(P.Root), Context(Context),
        Evolution(Context.get<ScalarEvolutionAnalysis>()),
        Builder(L.getLoopPreheader()->getTerminator()) {}

  void run();

private:
  void moveToPreheader() {
    Builder.SetInsertPoint(L.getLoopPreheader()->getTerminator());
  }
  Value *conflictsAreApart();
  Value *streamsAreAligned();
  Value *distanceAcross(const StreamPreload &Wanted);
  void addPreloads(const StreamPreload &Wanted, unsigned Unroll,
                   SmallVectorImpl<Instruction *> &Added);
  SmallVector<Instruction *> addPreloads(const Version &Wanted);
  void splitOff(const Front &Wanted, Value *Holds);
  void finish(Loop &Copy, const Version &Wanted);

  const StreamPlan &P;
  Loop &L;
  const PassContext &Context;
  ScalarEvolution &Evolution;
  IRBuilder<> Builder;
  /// How often the loop itself has yet to take its back edge, at most.
  Value *Left = nullptr;
  SmallVector<std::pair<Loop *, const Version *>, 3> Copies;
};

/// A short run is spared the tests.
Value *Emitter::conflictsAreApart() {
  if (P.Conflicts.empty())
    return Builder.getTrue();
  BasicBlock *Before = L.getLoopPreheader();
  DomTreeUpdater Updater(Context.get<DominatorTreeAnalysis>(),
                         DomTreeUpdater::UpdateStrategy::Eager);
  BasicBlock *Tests =
      SplitBlockAndInsertIfThen(
          Builder.CreateICmpUGE(Left, Builder.getInt32(P.Unrolled->MinRepeats)),
          Before->getTerminator(), false, nullptr, &Updater,
          &Context.get<LoopAnalysis>())
          ->getParent();
  Evolution.forgetBlockAndLoopDispositions();
  SCEVExpander Expander(Evolution, "apart");
  ApartTest Test(*Tests, P.Repeats, Expander);
  for (const Conflict &Each : P.Conflicts)
    Test.require(Each.Loaded, Each.Stored, Each.MayCoincide);
  moveToPreheader();
  PHINode *Apart = Builder.CreatePHI(Builder.getInt1Ty(), 2, "apart");
  Apart->addIncoming(Builder.getFalse(), Before);
  Apart->addIncoming(Test.result(), Tests);
  return Apart;
}

/// Each step keeps the alignment, so a front does not change the answer.
Value *Emitter::streamsAreAligned() {
  SCEVExpander Expander(Evolution, "align");
  Value *Bits = nullptr;
  Align Tested;
  for (const auto &[Of, To] : P.Aligned) {
    Value *Start = Builder.CreateFreeze(
        Builder.CreatePtrToInt(Of.start(Expander), Builder.getInt32Ty()));
    Bits = Bits ? Builder.CreateOr(Bits, Start) : Start;
    Tested = std::max(Tested, To);
  }
  return Builder.CreateIsNull(Builder.CreateAnd(Bits, Tested.value() - 1));
}

/// A loop that goes down a column of a tile soon ends, and is followed by one
/// down the next. If the rows are long, it prefetches for that.
Value *Emitter::distanceAcross(const StreamPreload &Wanted) {
  constexpr int64_t LongRow = 512;
  const auto *Columns = dyn_cast<SCEVAddRecExpr>(Wanted.Of.Address->getStart());
  const auto *Width =
      Columns ? dyn_cast<SCEVConstant>(Columns->getOperand(1)) : nullptr;
  const Loop *Around = &L;
  while (Around && !findOptionMDForLoop(Around, TilesMark))
    Around = Around->getParentLoop();
  if (!Around || !Width || Columns->getLoop() != L.getParentLoop() ||
      !Width->getAPInt().ult(LongRow) ||
      std::abs(Wanted.Of.constantStep().value_or(LongRow)) < LongRow)
    return nullptr;
  IRBuilder<> Before(L.getLoopPreheader()->getTerminator());
  Value *Pitch = computeBefore(Wanted.Of.step(), L, Context);
  return Before.CreateSelect(
      Before.CreateICmpUGE(Pitch, Before.getInt32(LongRow)),
      Before.getInt32(Width->getAPInt().getZExtValue() + P.LineBytes),
      Before.CreateMul(Pitch, Before.getInt32(Wanted.Ahead)));
}

void Emitter::addPreloads(const StreamPreload &Wanted, unsigned Unroll,
                          SmallVectorImpl<Instruction *> &Added) {
  const auto &[Of, Bytes, Ahead] = Wanted;
  const Access &First = Of.Accesses.front();
  IRBuilder<> InLoop(First.Inst);
  const auto AddAt = [&](Value *Distance) {
    Added.push_back(
        emitPreload(InLoop, InLoop.CreatePtrAdd(First.pointer(), Distance)));
  };
  const auto Step = Of.constantStep();
  if (Value *Distance = distanceAcross(Wanted))
    return AddAt(Distance);
  if (!Step)
    return AddAt(
        SCEVExpander(Evolution, "ahead")
            .expandCodeFor(Evolution.getMulExpr(
                               Of.step(), Evolution.getConstant(
                                              Of.step()->getType(), Ahead)),
                           nullptr, L.getLoopPreheader()->getTerminator()));
  // Start from the access that meets new data first.
  const int64_t Direction = *Step < 0 ? -1 : 1;
  int64_t Lead = 0;
  for (const Access &Made : Of.Accesses)
    Lead = std::max(Lead, Direction * Made.Offset - Bytes);
  for (int64_t Done = 0; Done < Bytes; Done += P.LineBytes)
    AddAt(InLoop.getInt32(
        Lo_32(alignTo(Ahead, Unroll) * *Step + Direction * (Lead + Done))));
  if (Unroll > 1 && Bytes < P.LineBytes)
    Added.back()->setMetadata(
        SharedLineMark,
        MDNode::getDistinct(
            InLoop.getContext(),
            ConstantAsMetadata::get(InLoop.getInt32(P.LineBytes / Bytes))));
}

SmallVector<Instruction *> Emitter::addPreloads(const Version &Wanted) {
  SmallVector<Instruction *> Added;
  for (const StreamPreload &Each : Wanted.Preloads)
    addPreloads(Each, Wanted.Unroll, Added);
  for (const auto &[Index, Address, Ahead] : Wanted.Lookups) {
    Value *Place = Index->getPointerOperand();
    const APInt &Step =
        cast<SCEVConstant>(
            cast<SCEVAddRecExpr>(Evolution.getSCEV(Place))->getOperand(1))
            ->getAPInt();
    IRBuilder<> InLoop(Index);
    Value *Later = InLoop.CreateAlignedLoad(
        Index->getType(),
        InLoop.CreatePtrAdd(Place, InLoop.getInt(Step * Ahead)),
        Index->getAlign());
    Added.push_back(emitPreload(InLoop, Address.repeatFrom(Later, InLoop)));
  }
  return Added;
}

void Emitter::finish(Loop &Copy, const Version &Wanted) {
  if (Wanted.Unroll == 1 || !unroll(Copy, Wanted.Unroll, Context))
    return;
  dropRepeatedPreloads(Copy, Context.get<LoopAnalysis>());
  if (Wanted.Order == Reordering::StoresLast && Copy.getNumBlocks() == 1)
    storeLast(*Copy.getHeader());
  if (Wanted.Order == Reordering::StreamsFirst && Copy.getNumBlocks() == 1)
    loadStreamsFirst(Copy, Context.get<ScalarEvolutionAnalysis>());
}

void Emitter::splitOff(const Front &Wanted, Value *Holds) {
  Value *Runs = Builder.CreateAnd(
      Builder.CreateICmpUGE(Left, Builder.getInt32(Wanted.MinRepeats)), Holds);
  Value *Trips = Builder.CreateAnd(
      Builder.CreateSub(Left, Builder.getInt32(Wanted.Reserve)),
      -Wanted.Unroll);
  BasicBlock *Fork = L.getLoopPreheader();
  const SmallVector<Instruction *> Borrowed = addPreloads(Wanted);
  Loop &Copy = splitOffFront(L, Runs, Trips, Context);
  for_each(make_pointee_range(Borrowed), erasePreload);

  BasicBlock *Entry = L.getLoopPreheader();
  Builder.SetInsertPoint(Entry, Entry->begin());
  PHINode *Done = Builder.CreatePHI(Trips->getType(), 2, "done");
  for (BasicBlock *From : predecessors(Entry))
    Done->addIncoming(From == Fork ? Builder.getInt32(0) : Trips, From);
  moveToPreheader();
  Left = Builder.CreateSub(Left, Done);
  Copies.emplace_back(&Copy, &Wanted);
}

void Emitter::run() {
  if (P.ForLargeData || P.Unrolled) {
    Left = computeBefore(P.Repeats, L, Context);
    Value *Apart = conflictsAreApart();
    if (const auto &Large = P.ForLargeData)
      splitOff(*Large, Large->Total
                           ? Builder.CreateAnd(
                                 Builder.CreateICmpUGE(
                                     computeBefore(Large->Total, L, Context),
                                     Builder.getInt32(Large->MinTotal)),
                                 Apart)
                           : Apart);
    if (P.Unrolled) {
      splitOff(*P.Unrolled, Apart);
      leaveAlone(*L.getLoopLatch()->getTerminator());
    }
    // LLVM can no longer see that the count is a multiple.
    if (P.Rest.Unroll > 1 && L.getExitingBlock())
      endAfter(L,
               Builder.CreateAnd(Builder.CreateAdd(Left, Builder.getInt32(1)),
                                 -P.Rest.Unroll));
    Evolution.forgetLoop(&L);
    RecursivelyDeleteTriviallyDeadInstructions(Left);
  }
  addPreloads(P.Rest);
  if (!P.Aligned.empty()) {
    versionLoop(L, streamsAreAligned(), Admits::Original, Context);
    for (const auto &[Of, To] : P.Aligned)
      for (const Access &Made : Of.Accesses)
        Made.setAlignment(std::max(To, Made.alignment()));
  }
  // Unrolling simplifies the code around a loop, so it comes last.
  Copies.emplace_back(&L, &P.Rest);
  for (const auto &[Copy, Wanted] : Copies)
    finish(*Copy, *Wanted);
}

} // namespace

void emitVersions(const StreamPlan &P, const PassContext &Context) {
  if (!P.Obstacle)
    Emitter(P, Context).run();
}

Value *emitTests(const Promotion &Planned, const PassContext &Context) {
  SCEVExpander Expander(Context.get<ScalarEvolutionAnalysis>(), "promote");
  ApartTest Test(*Planned.Fork, Planned.Repeats, Expander);
  IRBuilder<> Builder(Planned.Fork->getTerminator());
  Test.require(Builder.getTrue());
  for (Value *Holds : Planned.InPage)
    Test.require(Holds);
  for (const auto &[First, Later] : Planned.Equal)
    Test.require(Builder.CreateFreeze(Builder.CreateICmpEQ(First, Later)));
  for (const auto &[Place, Other] : Planned.Apart)
    Test.require(Place, Other);
  return Test.result();
}

} // namespace cortune::plan
