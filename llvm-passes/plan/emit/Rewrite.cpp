// The control flow around the vector loops.
//
//   enough iterations? -> tests pass? -> main loop -> tail loop -> all done? -+
//          | no               | no                                    | no    |
//          +------------------+----------> scalar loop <--------------+       |
//                                               +--------------> exit <-------+
//
// With a floating-point guard or masked stores the vector loops run strip by
// strip, and the scalar loop takes over from the start of a strip that fails.
// In rounds, all this is a loop itself.

#include "plan/emit/Rewrite.h"

#include "analysis/Loops.h"
#include "plan/emit/Buffers.h"
#include "plan/emit/Conditions.h"
#include "plan/emit/FloatGuard.h"
#include "plan/emit/Rounds.h"
#include "plan/emit/RunningTotals.h"
#include "plan/emit/Scalar.h"
#include "plan/emit/Search.h"
#include "plan/emit/neon/Stage.h"
#include "support/Testing.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Cautious strips start this short and double.
constexpr unsigned FirstStrip = 64;
/// The scalar loop's longest turn while it waits for a page to be touched, and
/// after strips have failed.
constexpr unsigned LongestWait = 256;
constexpr unsigned LongestRetreat = 1 << 20;

Value *isZeroOrNaN(IRBuilder<> &Builder, Value *Number) {
  Value *Float = Builder.CreateBitCast(Number, Builder.getFloatTy());
  return Builder.CreateFCmpUEQ(Float, ConstantFP::getZero(Float->getType()));
}

/// Tells a profile that each run of \p Block stands for \p Lanes of the source.
void noteLanes(BasicBlock &Block, unsigned Lanes) {
  if (!Block.getParent()->shouldEmitDebugInfoForProfiling())
    return;
  for (Instruction &I : Block)
    if (const DILocation *Place = I.getDebugLoc())
      I.setDebugLoc(
          Place->cloneByMultiplyingDuplicationFactor(Lanes).value_or(Place));
}

bool usesFloats(const Kernel &K) {
  const auto OnFloats = [](const Node *Each) {
    return Each->isFloatOperation() || Each->is(Op::Divide);
  };
  const auto SumsFloats = [](const Reduction &Total) {
    return Total.Phi->getType()->isFloatTy();
  };
  const auto RanksFloats = [](const Winner &Best) {
    return Best.By && Best.By->IsFloat;
  };
  return any_of(K.Live, OnFloats) || any_of(K.Reductions, SumsFloats) ||
         any_of(K.Winners, RanksFloats);
}

/// The values that a loop's phis have after some iterations of a round.
struct Progress {
  Value *Done;
  PhiValues Values;
};

class Rewriter {
public:
  explicit Rewriter(Plan &P)
      : P(P), N(P.Control), Builder(N.Root.getHeader()->getContext()),
        BackEdge(N.Root.getLoopLatch()->getTerminator()),
        Exit(N.Root.getExitBlock()) {}

  void run();

private:
  void keepTotals();
  Value *expandTotal(SCEVExpander &Expander);
  void prepare();
  void enter();
  void countRound();

  PhiValues newPhis(const PhiValues &Like);
  void resume(const Progress &At, Value *Budget);
  void bailOutIf(Value *Condition, Value *Budget = nullptr);
  void leave(const Progress &At, Value *Budget = nullptr);

  PhiValues emitStage(unsigned Lanes, Value *First, Value *Iterations,
                      bool Once, const PhiValues &Carries,
                      ArrayRef<Value *> Places);
  PhiValues emitStages(Value *First, Value *Iterations,
                       const PhiValues &Carries, Buffers *Saved = nullptr);
  Progress progress(Value *Done, const PhiValues &Carries);
  void emitIdle();
  void emitPlain();
  Value *stripLengthAt(Value *First);
  void emitStrips();
  void markScalarLoop();

  Plan &P;
  Nest &N;
  IRBuilder<> Builder;
  Instruction *BackEdge;
  BasicBlock *Exit;
  BasicBlock *Entry = nullptr;
  /// The same as Entry, unless there are rounds.
  BasicBlock *Again = nullptr;
  BasicBlock *Testing = nullptr;
  BasicBlock *ScalarEntry = nullptr;

  Invariants ValueOf;
  std::optional<Rounds> Turns;
  Tests Outcome = {};
  /// The iterations that are known to be whole: all, those before this round,
  /// those of this round, and those of it that vectors can take.
  Value *Total = nullptr;
  Value *Base = nullptr;
  Value *Count = nullptr;
  Value *VectorCount = nullptr;
  Progress Initial;
  /// The phis of ScalarEntry.
  PhiValues Resumed;
  /// Reductions that stay in their lanes for an outer loop.
  MapVector<PHINode *, AllocaInst *> KeptTotals;
};

void Rewriter::keepTotals() {
  if (P.takesStrips() || P.takesRounds())
    return;
  for (const Reduction &Sum : P.Body->Reductions)
    if (Loop *Around = widestLoopSumming(Sum, *P.Body, N))
      KeptTotals[Sum.Phi] = keepAcross(Sum, N, *Around);
}

Value *Rewriter::expandTotal(SCEVExpander &Expander) {
  Instruction *Place = Entry->getTerminator();
  if (!N.leavesEarly())
    return Expander.expandCodeFor(
        N.Evolution.getAddExpr(N.Repeats.lookup(&N.Root),
                               N.Evolution.getOne(Builder.getInt32Ty())),
        nullptr, Place);
  Builder.SetInsertPoint(Place);
  Value *Least = Builder.getInt32(-1);
  // The source may leave before it looks at a limit that is poison.
  for (const SCEV *Bound : N.Bounds)
    Least = Builder.CreateBinaryIntrinsic(
        Intrinsic::umin,
        Builder.CreateFreeze(Expander.expandCodeFor(Bound, nullptr, Place)),
        Least);
  return Least;
}

/// Does everything that needs the analyses, while they are still right.
void Rewriter::prepare() {
  keepTotals();
  // They run only for the iterations that vectors leave over.
  for (Loop *Inner : N.Root.getLoopsInPreorder())
    if (Inner != &N.Root && N.Guesses.empty())
      setRank(*Inner, Rank::Minor);
  const auto After = [&](BasicBlock *Block, const char *Name) {
    return SplitBlock(Block, Block->getTerminator(), &N.Tree, &N.Loops, nullptr,
                      Name);
  };
  const bool InRounds = P.takesRounds();
  Entry = N.Root.getLoopPreheader();
  Again = InRounds ? After(Entry, "neon.again") : Entry;
  Testing = After(Again, "neon.tests");
  ScalarEntry = After(Testing, "scalar.entry");

  ScalarEvolution &SE = N.Evolution;
  SCEVExpander Expander(SE, "neon");
  Count = Total = expandTotal(Expander);
  Base = Builder.getInt32(0);
  ValueOf.expand(P, Expander, (InRounds ? Again : Testing)->getTerminator());
  Builder.SetInsertPoint(Testing->getTerminator());
  if (InRounds) // Stand-ins, until countRound.
    for (Value **Unknown : {&Base, &Count})
      *Unknown = Builder.CreateFreeze(PoisonValue::get(Builder.getInt32Ty()));
  if (InRounds || N.leavesEarly())
    N.Repeats[&N.Root] =
        SE.getMinusSCEV(SE.getUnknown(Count), SE.getOne(Count->getType()));
  for (const Walk &W : P.Memory.Walks)
    if (InRounds)
      P.Overlap.RowStarts[&W] =
          advanced(Builder, ValueOf(W.Start), ValueOf(W.Step), Base);
    else if (isa<SCEVAddRecExpr>(W.Start))
      P.Overlap.RowStarts[&W] = ValueOf(W.Start);
  Outcome = emitTests(P, ValueOf, Expander, Builder);
  Builder.SetCurrentDebugLocation(N.Location);
  VectorCount = Builder.CreateAnd(
      Builder.CreateSub(Count, Builder.getInt32(P.KeepsLast)), -P.TailLanes);
  if (P.TailOverlaps)
    VectorCount = Builder.CreateSelect(
        Builder.CreateICmpUGE(Count, Builder.getInt32(P.Lanes)), Count,
        VectorCount);
}

PhiValues Rewriter::newPhis(const PhiValues &Like) {
  PhiValues Phis;
  for (const auto &[Phi, Value] : Like)
    Phis[Phi] = Builder.CreatePHI(Value->getType(), 2);
  return Phis;
}

/// Records an edge from the current block to the scalar loop. Without a budget,
/// that runs to the end.
void Rewriter::resume(const Progress &At, Value *Budget) {
  addIncoming(Resumed, At.Values, Builder);
  if (Turns)
    Turns->resume(At.Done, Budget ? Budget : Turns->forEver());
}

/// Leaves the round to the scalar loop, if \p Condition holds.
void Rewriter::bailOutIf(Value *Condition, Value *Budget) {
  resume(Initial, Budget);
  if (Budget) {
    BasicBlock *Next = newBlock(Builder, "neon.go");
    Builder.CreateCondBr(Condition, ScalarEntry, Next);
    Builder.SetInsertPoint(Next);
    return;
  }
  leaveIf(Builder,
          Builder.CreateNot(
              testing::mayFail(Builder, Builder.CreateNot(Condition))),
          ScalarEntry);
}

/// Ends the vector code: at the exit if nothing is left, or in the scalar loop.
void Rewriter::leave(const Progress &At, Value *Budget) {
  resume(At, Budget || !Turns ? Budget : Turns->pause());
  if (P.KeepsLast || N.leavesEarly()) {
    Builder.CreateBr(ScalarEntry);
    return;
  }
  Value *Last = Builder.CreateSub(Total, Builder.getInt32(1));
  for (PHINode &Result : Exit->phis()) {
    Value *Final = Result.getIncomingValue(0);
    if (ValueOf.counts(Final))
      Final = ValueOf.at(Builder, Final, Last);
    else if (PHINode *Phi = phiUpdatedBy(Final, N.Root))
      Final = At.Values.lookup(Phi);
    Result.addIncoming(Final, Builder.GetInsertBlock());
  }
  Builder.CreateCondBr(
      Builder.CreateICmpEQ(Builder.CreateAdd(At.Done, Base), Total), Exit,
      ScalarEntry);
}

Progress Rewriter::progress(Value *Done, const PhiValues &Carries) {
  const auto Counted = [&](Value *Counter, Value *Iteration) {
    return ValueOf.at(Builder, Counter, Builder.CreateAdd(Iteration, Base));
  };
  Progress At{Done, leaveLanes(*P.Body, Initial.Values, Carries, Done, Counted,
                               Builder)};
  for (PHINode &Phi : N.Root.getHeader()->phis())
    if (ValueOf.counts(&Phi))
      At.Values[&Phi] = Counted(&Phi, Done);
  return At;
}

/// Runs \p Iterations, a multiple of \p Lanes, unless there are none.
PhiValues Rewriter::emitStage(unsigned Lanes, Value *First, Value *Iterations,
                              bool Once, const PhiValues &Carries,
                              ArrayRef<Value *> Places) {
  Value *Trips = Once ? Builder.getInt32(1)
                      : Builder.CreateLShr(Iterations, Log2_32(Lanes));
  const bool IsTail = Lanes != P.Lanes;
  // LLVM would hoist arithmetic out of the guard, if it ever finds that a stage
  // runs once, unless that depends on something within.
  if (P.Risks.needsGuard())
    First = notBefore(Builder, First);
  // Hints follow from the low bits.
  if (P.Risks.needsGuard() && !IsTail)
    First = Builder.CreateAnd(First, -Lanes);
  const Stage Emitted(
      N, P.Memory, *P.Body, Lanes,
      {ValueOf, Builder.CreateAdd(First, Base), Trips, Carries, Places});
  for (const auto &[Block, Scope] : Emitted.Regions) {
    if (Scope)
      noteLanes(*Block, Lanes);
    auto *Branch = dyn_cast_or_null<BranchInst>(Block->getTerminator());
    if (!Branch || Branch->isUnconditional())
      continue;
    inheritSettings(*Branch, BackEdge->getMetadata(LLVMContext::MD_loop));
    annotate(*Branch, "llvm.loop.isvectorized", 1);
    annotate(*Branch, "llvm.loop.unroll.disable");
    if (P.Risks.needsGuard())
      annotate(*Branch, GuardedMark, 1);
    if (P.StripLength != 0 || Turns)
      markAsPart(*Branch, N);
    if (!isMajor(N.Root))
      annotate(*Branch, RankMark, unsigned(rankOf(N.Root)));
    if (IsTail)
      annotate(*Branch, RemainderMark, 1);
    else if (Scope == &N.Root)
      annotate(*Branch, IndependentMark, P.window() / Lanes);
    if (IsTail && Scope == &N.Root)
      Branch->setMetadata(
          LLVMContext::MD_prof,
          MDBuilder(Builder.getContext()).createBranchWeights(1, 1));
  }

  BasicBlock *Before = Builder.GetInsertBlock();
  BasicBlock *After = BasicBlock::Create(Builder.getContext(), "neon.next",
                                         Entry->getParent(), ScalarEntry);
  Builder.CreateCondBr(P.Lanes == P.TailLanes
                           ? Builder.getTrue()
                           : Builder.CreateIsNotNull(Iterations),
                       Emitted.Regions.front().Block, After);
  Builder.SetInsertPoint(After);
  const PhiValues Merged = newPhis(Carries);
  Builder.SetInsertPoint(Before);
  addIncoming(Merged, Carries, Builder);
  Builder.SetInsertPoint(Emitted.Regions.back().Block);
  addIncoming(Merged, Emitted.Carries, Builder);
  Builder.CreateBr(After);
  Builder.SetInsertPoint(After);
  return Merged;
}

/// Runs \p Iterations, a positive multiple of the tail's lanes unless that
/// overlaps.
PhiValues Rewriter::emitStages(Value *First, Value *Iterations,
                               const PhiValues &Carries, Buffers *Saved) {
  PhiValues Result = Carries;
  Value *Done = Builder.getInt32(0);
  unsigned Above = 0;
  // Each stage takes some bits of the count: those from its lanes up to the
  // previous stage's.
  const auto Run = [&](unsigned Lanes) {
    Result = emitStage(Lanes, Builder.CreateAdd(First, Done),
                       Builder.CreateAnd(Iterations, Above - Lanes),
                       Above == 2 * Lanes, Result,
                       Saved ? Saved->after(Done) : SmallVector<Value *>());
    Done = Builder.CreateAnd(Iterations, -Lanes);
    Above = Lanes;
  };
  Run(P.Lanes);
  for_each(P.Steps, Run);
  if (P.TailOverlaps) {
    Value *Rest =
        Builder.CreateAnd(Builder.CreateAdd(Builder.CreateSub(Iterations, Done),
                                            Builder.getInt32(P.TailLanes - 1)),
                          -P.TailLanes);
    return emitStage(P.TailLanes, Builder.CreateSub(Iterations, Rest), Rest,
                     /*Once=*/false, Result, {});
  }
  if (P.TailLanes != P.Lanes)
    Run(P.TailLanes);
  return Result;
}

/// After a search that has no other work. Its last iterations decide what the
/// histories hold.
void Rewriter::emitIdle() {
  Value *Done = Builder.CreateSub(Count, Builder.getInt32(P.KeepsLast));
  PhiValues Carries = enterLanes(*P.Body, Initial.Values, Builder);
  if (!Carries.empty())
    Carries =
        emitStage(P.Lanes, Builder.CreateSub(Done, Builder.getInt32(P.Lanes)),
                  Builder.getInt32(P.Lanes), /*Once=*/true, Carries, {});
  leave(progress(Done, Carries));
}

void Rewriter::emitPlain() {
  if (P.Risks.Rounds)
    bailOutIf(guard::hasAny(Builder, guard::readStatus(Builder),
                            guard::RoundingMode));
  PhiValues Carries = enterLanes(*P.Body, Initial.Values, Builder);
  for (const auto &[Phi, Slot] : KeptTotals)
    Carries[Phi] = Builder.CreateLoad(Slot->getAllocatedType(), Slot);
  Carries = emitStages(Initial.Done, VectorCount, Carries);
  Progress Reached = progress(VectorCount, Carries);
  for (const auto &[Phi, Slot] : KeptTotals) {
    Builder.CreateStore(Carries[Phi], Slot);
    Reached.Values[Phi] = Initial.Values[Phi];
  }
  for (const Reduction &Sum : P.Body->Reductions)
    if (Sum.isFloatExtreme())
      bailOutIf(isZeroOrNaN(Builder, Reached.Values[Sum.Phi]));
  leave(Reached);
}

Value *Rewriter::stripLengthAt(Value *First) {
  const auto Least = [&](Value *A, Value *B) {
    return Builder.CreateBinaryIntrinsic(Intrinsic::umin, A, B);
  };
  Value *Longest = Builder.getInt32(P.StripLength);
  if (P.IsCautious)
    Longest = Least(
        Longest, Builder.CreateAdd(
                     First, Builder.getInt32(std::max(FirstStrip, P.Lanes))));
  return Least(Longest, Builder.CreateSub(VectorCount, First));
}

void Rewriter::emitStrips() {
  const Kernel &K = *P.Body;
  const bool IsGuarded = P.Risks.needsGuard();
  Value *Status =
      IsGuarded || P.Risks.Rounds ? guard::readStatus(Builder) : nullptr;
  if (Status)
    bailOutIf(guard::hasAny(Builder, Status, guard::RoundingMode));
  Buffers Saved(P, ValueOf, Outcome.MayOverwrite, Builder);
  FloatGuard Guard(Builder, IsGuarded ? Status : nullptr, P.Risks.flags(),
                   P.bufferBytes());
  Saved.place(Guard.buffer());
  PhiValues Carries = enterLanes(K, Initial.Values, Builder);
  const bool HasStrips = P.StripLength != 0;
  if (HasStrips)
    Guard.repeat(VectorCount,
                 to_vector(make_pointer_range(make_second_range(Carries))));
  Value *First = Guard.done();
  Value *Length = HasStrips ? stripLengthAt(First) : VectorCount;

  Saved.begin(Builder.CreateAdd(First, Base), Length);
  PhiValues Results = Carries;
  if (IsGuarded) {
    // Alias analysis lets restrict pointers cross assembly that never saw them.
    for (const Walk &W : P.Memory.Walks)
      notAfter(Builder, ValueOf(W.Start));
    guard::beginStrip(Builder);
    for (auto &[Phi, Carry] : Results)
      Carry = notBefore(Builder, Carry);
  }
  Results = emitStages(First, Length, Results, &Saved);
  if (IsGuarded && K.hasMaskedStores())
    notAfter(Builder, Guard.buffer());
  Value *Doubt = nullptr;
  if (K.Doubt)
    Doubt = Builder.CreateIsNotNull(Builder.CreateExtractElement(
        folded(Builder, Op::Max, false, Results[K.Doubt]), uint64_t(0)));
  // The stages keep the carries in their order.
  const auto Next = to_vector(make_second_range(Results));
  BasicBlock *Undone = Guard.end({.Length = Length,
                                  .Results = Next,
                                  .Carries = Next,
                                  .Doubt = Doubt,
                                  .IsLiteral = !K.DoubtsByChance,
                                  .Commit = [&] { Saved.commit(); }},
                                 [&] { Saved.undo(); });
  if (!Undone)
    return leave(progress(VectorCount, Results));

  BasicBlock *Ended = newBlock(Builder, "neon.ended");
  BasicBlock *Succeeded = Builder.CreateBr(Ended)->getParent();
  Builder.SetInsertPoint(Ended);
  const PhiValues Final = newPhis(Results);
  PHINode *Done = Builder.CreatePHI(First->getType(), 2);
  PHINode *Budget = Turns ? Builder.CreatePHI(First->getType(), 2) : nullptr;
  Builder.SetInsertPoint(Succeeded);
  addIncoming(Final, Results, Builder);
  Done->addIncoming(VectorCount, Succeeded);
  if (Turns)
    Budget->addIncoming(Turns->pause(), Succeeded);

  Builder.SetInsertPoint(Undone);
  Value *Retreat = Turns ? Turns->forEver() : nullptr;
  if (K.DoubtsByChance)
    Retreat = Turns->longerPause(1, LongestRetreat, Length);
  // Lanes that have seen no term are neutral only in their own, narrow type.
  resume(Initial, Retreat);
  if (HasStrips) {
    addIncoming(Final, Carries, Builder);
    Done->addIncoming(First, Undone);
    if (Turns)
      Budget->addIncoming(Retreat, Undone);
    Builder.CreateCondBr(Builder.CreateIsNull(First), ScalarEntry, Ended);
  } else {
    Builder.CreateBr(ScalarEntry);
  }
  Builder.SetInsertPoint(Ended);
  leave(progress(Done, Final), Budget);
}

void Rewriter::markScalarLoop() {
  if (!N.Guesses.empty())
    return;
  if (!P.Body->Assumed.empty()) {
    annotate(*BackEdge, GeneralVersionMark);
    return;
  }
  annotate(*BackEdge, "llvm.loop.isvectorized", 1);
  // Unless it may have to do all the work, few iterations are left to unroll.
  const bool StandsIn = !isa<Constant>(Outcome.Fail) || !Outcome.Rows.empty() ||
                        P.Risks.needsGuard();
  annotate(*BackEdge, StandsIn || P.Compact || Turns
                          ? "llvm.loop.unroll.disable"
                          : "llvm.loop.unroll.runtime.disable");
  annotate(*BackEdge, RemainderMark, 1);
}

/// Finds the iterations of a round, and leaves it if they are too few.
void Rewriter::countRound() {
  const auto Replace = [](Value *&StandIn, Value *Real) {
    StandIn->replaceAllUsesWith(Real);
    cast<Instruction>(std::exchange(StandIn, Real))->eraseFromParent();
  };
  const auto IsBelow = [&](Value *V, unsigned Limit) {
    return Builder.CreateICmpULT(V, Builder.getInt32(Limit));
  };
  Replace(Base, Turns->Done);
  // The scalar loop makes up for a front that would have left its page.
  if (P.Finder && !P.Finder->Ahead.Early.empty())
    bailOutIf(IsBelow(Base, P.Finder->Ahead.Length),
              Builder.getInt32(P.Finder->Ahead.Length));
  Value *Room = Turns->room(
      ValueOf,
      N.leavesEarly() && N.Bounds.empty()
          ? Total
          : Builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, Total, Base));
  Value *IsShort = IsBelow(Room, P.MinRound + P.KeepsLast);
  if (!P.Finder) {
    bailOutIf(IsShort, Turns->longerPause(2, LongestWait));
    return Replace(Count, Room);
  }
  bailOutIf(IsShort, Builder.getInt32(P.MinTrips + 2));
  const auto Fail = [&] {
    resume(Initial, nullptr);
    Builder.CreateBr(ScalarEntry);
  };
  Replace(Count,
          emitSearch(P, ValueOf, {Base, Initial.Values, Room, Fail}, Builder));
  if (!P.Body->isIdle() || P.KeepsLast)
    bailOutIf(IsBelow(Count, P.TailLanes + P.KeepsLast), Turns->pause());
}

/// Leads from the entry to the tests, if there are enough iterations.
void Rewriter::enter() {
  BasicBlock *Header = N.Root.getHeader();
  Builder.SetCurrentDebugLocation(N.Location);
  Initial.Done = Builder.getInt32(0);
  for (PHINode &Phi : Header->phis())
    Initial.Values[&Phi] = Phi.getIncomingValueForBlock(ScalarEntry);
  if (P.takesRounds()) {
    Turns.emplace(P, Entry, Again, ScalarEntry, Total, Builder);
    Initial.Values = Turns->Starts;
    BackEdge = Turns->BackEdge;
  }
  Builder.SetInsertPoint(ScalarEntry->getFirstNonPHIIt());
  Resumed = newPhis(Initial.Values);
  for (PHINode &Phi : Header->phis())
    if (Value *Start = Resumed.lookup(&Phi))
      Phi.setIncomingValueForBlock(ScalarEntry, Start);

  Again->getTerminator()->eraseFromParent();
  Testing->getTerminator()->eraseFromParent();
  Builder.SetInsertPoint(Again);
  Builder.SetCurrentDebugLocation(N.Location);
  if (Turns) {
    countRound();
    Builder.CreateBr(Testing);
  } else if (P.Body->hasMaskedStores()) {
    ShortRuns Short(N.Root, Builder);
    Short.take(Count, P.MinTrips + P.KeepsLast, Initial.Values);
    Short.emit();
    Builder.CreateBr(Testing);
  } else {
    resume(Initial, nullptr);
    Builder.CreateCondBr(Builder.CreateICmpULT(
                             Count, Builder.getInt32(P.MinTrips + P.KeepsLast)),
                         ScalarEntry, Testing);
  }
  Builder.SetInsertPoint(Testing);
}

void Rewriter::run() {
  prepare();
  enter();
  Function &F = *Entry->getParent();
  if ((!P.Risks.needsGuard() && usesFloats(*P.Body)) ||
      (P.Finder && !P.Finder->Risks.needsGuard() &&
       usesFloats(*P.Finder->Body)))
    F.addFnAttr(guard::UnguardedMark);
  if (!N.Guesses.empty())
    bailOutIf(Outcome.WrongGuess);
  bailOutIf(Outcome.Fail);
  for (const RowTest &Rows : Outcome.Rows)
    Rows.emit(Builder, [&](Value *Reaches) { bailOutIf(Reaches); });
  if (P.Body->isIdle())
    emitIdle();
  else if (P.takesStrips())
    emitStrips();
  else
    emitPlain();
  markScalarLoop();
  SmallVector<AllocaInst *> Slots(make_second_range(KeptTotals));
  if (Turns)
    append_range(Slots, make_second_range(Turns->Witnessed));
  if (!Slots.empty()) {
    N.Tree.recalculate(F);
    PromoteMemToReg(Slots, N.Tree);
  }
}

} // namespace

void rewrite(Plan &P) { Rewriter(P).run(); }

} // namespace cortune::plan
