// The control flow around the vector loops.
//
//   enough iterations? -> tests pass? -> main loop -> tail loop -> all done? -+
//          | no               | no                                    | no    |
//          +------------------+----------> scalar loop <--------------+       |
//                                               +--------------> exit <-------+
//
// With a floating-point guard the two vector loops run strip by strip, and the
// scalar loop takes over from the start of a strip that fails.

#include "plan/emit/Rewrite.h"

#include "analysis/Loops.h"
#include "plan/emit/FloatGuard.h"
#include "plan/emit/Rollback.h"
#include "plan/emit/RunningTotals.h"
#include "support/FloatStatus.h"
#include "support/Testing.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Vector iterations over which a scheduler may want to move loads ahead.
constexpr unsigned OverlappedIterations = 4;
/// Cautious strips start this short and double.
constexpr unsigned FirstStrip = 64;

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

/// The values that a loop's phis have after some of its iterations.
struct Progress {
  Value *Done;
  PhiValues Values;
};

class Rewriter {
public:
  Rewriter(Plan &P, const Limits &Allowed)
      : P(P), N(P.Control), Allowed(Allowed),
        Builder(N.Root.getHeader()->getContext()), Latch(N.Root.getLoopLatch()),
        Exit(N.Root.getExitBlock()) {}

  void run();

private:
  void prepare();
  bool savesOverwritten() const;
  Value *isMisaligned(const Walk &W);
  void expandTests(SCEVExpander &Expander);
  Value *anyOverlap(ArrayRef<OverlapTest> Tests, SCEVExpander &Expander);
  Value *valueOf(const SCEV *S) const;
  unsigned independentIterations() const;

  BasicBlock *newBlock(const Twine &Name);
  PhiValues newPhis(const PhiValues &Like);
  void addIncoming(const PhiValues &Phis, const PhiValues &Values);
  void bailOutIf(Value *Condition);
  void leave(const Progress &At);

  PhiValues emitStage(unsigned Lanes, Value *First, Value *Count, bool Once,
                      const PhiValues &Carries, ArrayRef<Backup> Backups);
  PhiValues emitStages(Value *First, Value *Count, const PhiValues &Carries,
                       ArrayRef<Backup> Backups = {});
  Progress progress(Value *Done, const PhiValues &Carries);
  void emitPlain();
  Value *stripLengthAt(Value *First, const Rollback &Saved);
  void emitGuarded();
  void markScalarLoop();

  Plan &P;
  Nest &N;
  const Limits &Allowed;
  IRBuilder<> Builder;
  BasicBlock *Latch;
  BasicBlock *Exit;
  BasicBlock *Entry = nullptr;
  BasicBlock *Tests = nullptr;
  BasicBlock *ScalarEntry = nullptr;

  DenseMap<const SCEV *, Value *> Expanded;
  MapVector<Value *, Counter> Counters;
  /// All iterations, and those that vectors can take.
  Value *Count = nullptr;
  Value *VectorCount = nullptr;
  Value *Unsafe = nullptr;
  Value *MayOverwrite = nullptr;
  Progress Initial;
  /// The phis of ScalarEntry.
  PhiValues Resumed;
  /// Reductions that stay in their lanes for an outer loop.
  MapVector<PHINode *, AllocaInst *> KeptTotals;
};

Value *Rewriter::valueOf(const SCEV *S) const {
  const auto *Fixed = dyn_cast<SCEVConstant>(S);
  return Fixed ? Fixed->getValue() : Expanded.at(S);
}

unsigned Rewriter::independentIterations() const {
  return std::min(OverlappedIterations * P.Lanes, P.Overlap.MaxLanes);
}

Value *Rewriter::anyOverlap(ArrayRef<OverlapTest> Overlaps,
                            SCEVExpander &Expander) {
  Value *Any = Builder.getFalse();
  for (const OverlapTest &Test : Overlaps) {
    if (N.Evolution.isKnownPredicate(CmpInst::ICMP_UGE, Test.Value, Test.Limit))
      continue;
    Value *Distance =
        Expander.expandCodeFor(Test.Value, nullptr, Tests->getTerminator());
    Value *Limit =
        Expander.expandCodeFor(Test.Limit, nullptr, Tests->getTerminator());
    Any = Builder.CreateOr(Builder.CreateICmpULT(Distance, Limit), Any);
  }
  return Any;
}

/// True if a guarded loop is to run on NEON even where one pointer overwrites
/// what another reads, which takes a copy.
bool Rewriter::savesOverwritten() const {
  // Bytes between the stores cannot be put back, and a copy made within the
  // loop might already hold another walk's results.
  const auto Writes = [](const Walk &W) { return W.writes(); };
  const bool SeveralWrite = count_if(P.Memory.Walks, Writes) > 1;
  if (SeveralWrite && (P.Compact || P.Overlap.Converges))
    return false;
  int64_t Bytes = 0;
  for (const Walk &W : make_filter_range(P.Memory.Walks, Writes)) {
    if (!W.writesDensely() || (SeveralWrite && W.reads()))
      return false;
    Bytes += W.High - W.Low;
  }
  return StackBuffer::canTake(*Latch->getParent(), P.Lanes * Bytes);
}

Value *Rewriter::isMisaligned(const Walk &W) {
  Value *Bits = Builder.CreateOr(
      Builder.CreatePtrToInt(valueOf(W.Start), Builder.getInt32Ty()),
      valueOf(W.Step));
  for (const Walk::InnerStep &Inner : W.InnerSteps)
    Bits = Builder.CreateOr(Bits, valueOf(Inner.Step));
  return Builder.CreateFreeze(
      Builder.CreateIsNotNull(Builder.CreateAnd(Bits, W.Tested.value() - 1)));
}

void Rewriter::expandTests(SCEVExpander &Expander) {
  Builder.SetInsertPoint(Tests->getTerminator());
  MayOverwrite = Builder.getFalse();
  if (P.Risks.needsGuard() && !savesOverwritten()) {
    Unsafe = anyOverlap(P.Overlap.contacts(), Expander);
  } else {
    Unsafe =
        anyOverlap(P.Overlap.hazardsWithin(independentIterations()), Expander);
    if (P.Risks.needsGuard())
      MayOverwrite = anyOverlap(P.Overlap.overwrites(), Expander);
  }
  const auto AlsoIf = [&](Value *Condition) {
    Unsafe = Builder.CreateOr(Condition, Unsafe);
  };
  for (const SCEVPredicate *Each : N.Assumed)
    AlsoIf(Expander.expandCodeForPredicate(Each, Tests->getTerminator()));
  for (const Walk &W : P.Memory.Walks)
    if (W.Tested > 1)
      AlsoIf(isMisaligned(W));
  // The source may never look at these values, so they may be poison.
  for (const auto &[Condition, Wanted] : N.Preconditions)
    AlsoIf(Builder.CreateFreeze(Wanted ? Builder.CreateNot(Condition)
                                       : Condition));
  for (const Node *Factor : P.Body->Assumed) {
    const auto Number = [&](Wide Value) {
      return ConstantInt::getSigned(Factor->Source->getType(), int64_t(Value));
    };
    AlsoIf(Builder.CreateICmpUGT(
        Builder.CreateSub(Builder.CreateFreeze(Factor->Source),
                          Number(Factor->Range.Lo)),
        Number(Factor->Range.Hi - Factor->Range.Lo)));
  }
}

/// Does everything that needs the analyses, while they are still right.
void Rewriter::prepare() {
  for (const Reduction &Total : P.Body->Reductions)
    if (Loop *Around = widestLoopSumming(Total, *P.Body, N);
        Around && !P.Risks.needsGuard())
      KeptTotals[Total.Phi] = keepAcross(Total, N, *Around);
  // They run only for the iterations that vectors leave over.
  for (Loop *Inner : N.Root.getLoopsInPreorder())
    if (Inner != &N.Root)
      setRank(*Inner, Rank::Minor);
  Entry = N.Root.getLoopPreheader();
  Tests = SplitBlock(Entry, Entry->getTerminator(), &N.Tree, &N.Loops, nullptr,
                     "neon.tests");
  ScalarEntry = SplitBlock(Tests, Tests->getTerminator(), &N.Tree, &N.Loops,
                           nullptr, "scalar.entry");

  SetVector<const SCEV *> Needed = P.Needed;
  const auto NoteCounter = [&](Value *V) {
    if (const std::optional<Counter> Steps = N.counterOf(V)) {
      Counters.try_emplace(V, *Steps);
      Needed.insert_range(std::array{Steps->Start, Steps->Step});
    }
  };
  for (PHINode &Phi : N.Root.getHeader()->phis())
    NoteCounter(&Phi);
  for (const PHINode &Result : Exit->phis())
    NoteCounter(Result.getIncomingValue(0));
  for (const Walk &W : P.Memory.Walks) {
    Needed.insert_range(std::array{W.Start, W.Step});
    for (const Walk::InnerStep &Inner : W.InnerSteps)
      Needed.insert(Inner.Step);
  }

  SCEVExpander Expander(N.Evolution, "neon");
  Count = Expander.expandCodeFor(
      N.Evolution.getAddExpr(N.Repeats.lookup(&N.Root),
                             N.Evolution.getOne(Builder.getInt32Ty())),
      nullptr, Entry->getTerminator());
  for (const SCEV *S : Needed)
    Expanded[S] = Expander.expandCodeFor(S, nullptr, Tests->getTerminator());
  for (const Walk &W : P.Memory.Walks)
    if (isa<SCEVAddRecExpr>(W.Start))
      P.Overlap.RowStarts[&W] = Expanded[W.Start];
  expandTests(Expander);
  Builder.SetCurrentDebugLocation(N.Root.getStartLoc());
  VectorCount = Builder.CreateAnd(
      Builder.CreateSub(Count, Builder.getInt32(P.KeepsLast)), -P.TailLanes);
}

BasicBlock *Rewriter::newBlock(const Twine &Name) {
  return BasicBlock::Create(Builder.getContext(), Name, Entry->getParent(),
                            ScalarEntry);
}

PhiValues Rewriter::newPhis(const PhiValues &Like) {
  PhiValues Phis;
  for (const auto &[Phi, Value] : Like)
    Phis[Phi] = Builder.CreatePHI(Value->getType(), 2);
  return Phis;
}

/// Gives \p Phis their values for an edge from the current block.
void Rewriter::addIncoming(const PhiValues &Phis, const PhiValues &Values) {
  for (const auto &[Key, Phi] : Phis)
    cast<PHINode>(Phi)->addIncoming(Values.lookup(Key),
                                    Builder.GetInsertBlock());
}

/// Leaves all iterations to the scalar loop, if \p Condition holds.
void Rewriter::bailOutIf(Value *Condition) {
  addIncoming(Resumed, Initial.Values);
  BasicBlock *Next = newBlock("neon.go");
  Builder.CreateCondBr(
      testing::mayFail(Builder, Builder.CreateNot(Condition)), Next,
      ScalarEntry, MDBuilder(Builder.getContext()).createLikelyBranchWeights());
  Builder.SetInsertPoint(Next);
}

/// Ends the vector code: at the exit if nothing is left, or in the scalar loop.
void Rewriter::leave(const Progress &At) {
  addIncoming(Resumed, At.Values);
  if (P.KeepsLast) {
    Builder.CreateBr(ScalarEntry);
    return;
  }
  Value *Last = Builder.CreateSub(Count, Builder.getInt32(1));
  for (PHINode &Result : Exit->phis()) {
    Value *Final = Result.getIncomingValue(0);
    if (const auto *Steps = Counters.find(Final); Steps != Counters.end())
      Final = advanced(Builder, valueOf(Steps->second.Start),
                       valueOf(Steps->second.Step), Last);
    else if (PHINode *Phi = phiUpdatedBy(Final, N.Root))
      Final = At.Values.lookup(Phi);
    Result.addIncoming(Final, Builder.GetInsertBlock());
  }
  Builder.CreateCondBr(Builder.CreateICmpEQ(At.Done, Count), Exit, ScalarEntry);
}

Progress Rewriter::progress(Value *Done, const PhiValues &Carries) {
  Progress At{Done,
              leaveLanes(*P.Body, Initial.Values, Carries, Done, Builder)};
  for (const auto &[Phi, Start] : Initial.Values)
    if (const auto *Steps = Counters.find(Phi); Steps != Counters.end())
      At.Values[Phi] =
          advanced(Builder, Start, valueOf(Steps->second.Step), Done);
  return At;
}

/// Runs \p Iterations, a multiple of \p Lanes, unless there are none.
PhiValues Rewriter::emitStage(unsigned Lanes, Value *First, Value *Iterations,
                              bool Once, const PhiValues &Carries,
                              ArrayRef<Backup> Backups) {
  const auto ValueOf = [&](const SCEV *S) { return valueOf(S); };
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
  const Stage Emitted(N, *P.Body, Lanes,
                      {ValueOf, First, Trips, Carries, Backups});
  for (const auto &[Block, Scope] : Emitted.Regions) {
    if (Scope)
      noteLanes(*Block, Lanes);
    auto *Branch = dyn_cast_or_null<BranchInst>(Block->getTerminator());
    if (!Branch || Branch->isUnconditional())
      continue;
    annotate(*Branch, "llvm.loop.isvectorized", 1);
    annotate(*Branch, "llvm.loop.unroll.disable");
    if (P.Risks.needsGuard())
      annotate(*Branch, GuardedMark, 1);
    if (!isMajor(N.Root))
      annotate(*Branch, RankMark, unsigned(rankOf(N.Root)));
    if (IsTail)
      annotate(*Branch, RemainderMark, 1);
    else if (Scope == &N.Root)
      annotate(*Branch, IndependentMark, independentIterations() / Lanes);
    if (IsTail && Scope == &N.Root)
      Branch->setMetadata(
          LLVMContext::MD_prof,
          MDBuilder(Builder.getContext()).createBranchWeights(1, 1));
  }

  BasicBlock *Before = Builder.GetInsertBlock();
  BasicBlock *After = newBlock("neon.next");
  Builder.CreateCondBr(P.Lanes == P.TailLanes
                           ? Builder.getTrue()
                           : Builder.CreateIsNotNull(Iterations),
                       Emitted.Regions.front().Block, After);
  Builder.SetInsertPoint(After);
  const PhiValues Merged = newPhis(Carries);
  Builder.SetInsertPoint(Before);
  addIncoming(Merged, Carries);
  Builder.SetInsertPoint(Emitted.Regions.back().Block);
  addIncoming(Merged, Emitted.Carries);
  Builder.CreateBr(After);
  Builder.SetInsertPoint(After);
  return Merged;
}

/// Runs \p Iterations, a positive multiple of the tail's lanes.
PhiValues Rewriter::emitStages(Value *First, Value *Iterations,
                               const PhiValues &Carries,
                               ArrayRef<Backup> Backups) {
  PhiValues Result = Carries;
  Value *Done = Builder.getInt32(0);
  unsigned Above = 0;
  // Each stage takes some bits of the count: those from its lanes up to the
  // previous stage's.
  const auto Run = [&](unsigned Lanes) {
    Result = emitStage(Lanes, Builder.CreateAdd(First, Done),
                       Builder.CreateAnd(Iterations, Above - Lanes),
                       Above == 2 * Lanes, Result, Backups);
    Done = Builder.CreateAnd(Iterations, -Lanes);
    Above = Lanes;
  };
  Run(P.Lanes);
  for_each(P.Steps, Run);
  if (P.TailLanes != P.Lanes)
    Run(P.TailLanes);
  return Result;
}

void Rewriter::emitPlain() {
  const auto OnFloats = [](const Node *Each) {
    return Each->isFloatOperation() || Each->is(Op::Divide);
  };
  const auto SumsFloats = [](const Reduction &Total) {
    return Total.Phi->getType()->isFloatTy();
  };
  if (any_of(P.Body->Live, OnFloats) || any_of(P.Body->Reductions, SumsFloats))
    Entry->getParent()->addFnAttr(guard::UnguardedMark);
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
  for (const Reduction &Total : P.Body->Reductions)
    if (Total.isFloatExtreme())
      bailOutIf(isZeroOrNaN(Builder, Reached.Values[Total.Phi]));
  leave(Reached);
}

Value *Rewriter::stripLengthAt(Value *First, const Rollback &Saved) {
  const auto Least = [&](Value *A, Value *B) {
    return Builder.CreateBinaryIntrinsic(Intrinsic::umin, A, B);
  };
  Value *Longest = Builder.getInt32(Saved.stripLength());
  if (Saved.isCautious())
    Longest = Least(
        Longest, Builder.CreateAdd(
                     First, Builder.getInt32(std::max(FirstStrip, P.Lanes))));
  return Least(Longest, Builder.CreateSub(VectorCount, First));
}

void Rewriter::emitGuarded() {
  const auto ValueOf = [&](const SCEV *S) { return valueOf(S); };
  Rollback Saved(P, Allowed.Strip, MayOverwrite, ValueOf, Builder);
  Value *Status = guard::readStatus(Builder);
  bailOutIf(guard::hasAny(Builder, Status, guard::RoundingMode));
  FloatGuard Guard(Builder, Status,
                   (P.Risks.Flushes ? guard::Flushed : 0) |
                       (P.Risks.NaNs ? guard::InvalidOperation : 0),
                   Saved.bufferBytes());
  Saved.useBuffer(Guard.buffer());
  PhiValues Carries = enterLanes(*P.Body, Initial.Values, Builder);
  const bool HasStrips = Saved.stripLength() != 0;
  if (HasStrips)
    Guard.repeat(VectorCount,
                 to_vector(make_pointer_range(make_second_range(Carries))));
  Value *First = Guard.done();
  Value *Length = HasStrips ? stripLengthAt(First, Saved) : VectorCount;

  PhiValues Results = Carries;
  const SmallVector<Backup> Backups = Saved.begin(First, Length, Results);
  Results = emitStages(First, Length, Results, Backups);
  // The stages keep the carries in their order.
  const auto Next = to_vector(make_second_range(Results));
  BasicBlock *Undone =
      Guard.end({Length, Next, Next}, [&] { Saved.undo(First, Length); });

  BasicBlock *Ended = newBlock("neon.ended");
  BasicBlock *Succeeded = Builder.CreateBr(Ended)->getParent();
  Builder.SetInsertPoint(Ended);
  const PhiValues Final = newPhis(Results);
  PHINode *Done = Builder.CreatePHI(First->getType(), 2);
  Builder.SetInsertPoint(Succeeded);
  addIncoming(Final, Results);
  Done->addIncoming(VectorCount, Succeeded);

  Builder.SetInsertPoint(Undone);
  // Lanes that have seen no term are neutral only in their own, narrow type.
  addIncoming(Resumed, Initial.Values);
  if (HasStrips) {
    addIncoming(Final, Carries);
    Done->addIncoming(First, Undone);
    Builder.CreateCondBr(Builder.CreateIsNull(First), ScalarEntry, Ended);
  } else {
    Builder.CreateBr(ScalarEntry);
  }
  Builder.SetInsertPoint(Ended);
  leave(progress(Done, Final));
}

void Rewriter::markScalarLoop() {
  Instruction &BackEdge = *Latch->getTerminator();
  if (!P.Body->Assumed.empty()) {
    annotate(BackEdge, GeneralVersionMark);
    return;
  }
  annotate(BackEdge, "llvm.loop.isvectorized", 1);
  // Unless it may have to do all the work, few iterations are left to unroll.
  const bool StandsIn = !isa<Constant>(Unsafe) || P.Risks.needsGuard();
  annotate(BackEdge, StandsIn || P.Compact
                         ? "llvm.loop.unroll.disable"
                         : "llvm.loop.unroll.runtime.disable");
  annotate(BackEdge, RemainderMark, 1);
}

void Rewriter::run() {
  prepare();
  Initial.Done = Builder.getInt32(0);
  for (PHINode &Phi : N.Root.getHeader()->phis())
    Initial.Values[&Phi] = Phi.getIncomingValueForBlock(ScalarEntry);
  Builder.SetInsertPoint(ScalarEntry->getTerminator());
  Resumed = newPhis(Initial.Values);
  for (const auto &[Phi, Value] : Resumed)
    Phi->setIncomingValueForBlock(ScalarEntry, Value);

  Entry->getTerminator()->eraseFromParent();
  Tests->getTerminator()->eraseFromParent();
  Builder.SetInsertPoint(Entry);
  Builder.SetCurrentDebugLocation(N.Root.getStartLoc());
  addIncoming(Resumed, Initial.Values);
  Builder.CreateCondBr(
      Builder.CreateICmpULT(Count, Builder.getInt32(P.MinTrips + P.KeepsLast)),
      ScalarEntry, Tests);
  Builder.SetInsertPoint(Tests);
  bailOutIf(Unsafe);
  if (P.Risks.needsGuard())
    emitGuarded();
  else
    emitPlain();
  markScalarLoop();
  if (!KeptTotals.empty()) {
    N.Tree.recalculate(*Entry->getParent());
    PromoteMemToReg(to_vector(make_second_range(KeptTotals)), N.Tree);
  }
}

} // namespace

void rewrite(Plan &P, const Limits &Allowed) { Rewriter(P, Allowed).run(); }

} // namespace cortune::plan
