// The control flow around the vector loops.
//
//   enough iterations? -> tests pass? -> main loop -> tail loop -> all done? -+
//          | no               | no                                    | no    |
//          +------------------+----------> scalar loop <--------------+       |
//                                               +--------------> exit <-------+
//
// With a floating-point guard the two vector loops run strip by strip. After a
// failed strip the scalar loop takes over for a while and then hands back. That
// while doubles each time, so data full of denormals wastes only a few strips.

#include "ir/vectorize/Rewrite.h"

#include "ir/vectorize/FloatGuard.h"
#include "ir/vectorize/RunningTotals.h"
#include "support/FloatStatus.h"
#include "support/Loops.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune::vectorize {
namespace {

/// Vector iterations over which a scheduler may want to move loads ahead.
constexpr unsigned OverlappedIterations = 4;
/// Strips start this short and double, so that little is lost if one fails.
constexpr unsigned FirstStrip = 64;

/// Adds a property to the loop that \p BackEdge closes.
void annotate(Instruction &BackEdge, StringRef Name,
              std::optional<unsigned> Value = std::nullopt) {
  LLVMContext &Context = BackEdge.getContext();
  SmallVector<Metadata *, 2> Property{MDString::get(Context, Name)};
  if (Value)
    Property.push_back(ConstantAsMetadata::get(
        ConstantInt::get(Type::getInt32Ty(Context), *Value)));
  BackEdge.setMetadata(LLVMContext::MD_loop,
                       makePostTransformationMetadata(
                           Context, BackEdge.getMetadata(LLVMContext::MD_loop),
                           {Name}, MDNode::get(Context, Property)));
}

Value *isZeroOrNaN(IRBuilder<> &Builder, Value *Number) {
  Value *Float = Builder.CreateBitCast(Number, Builder.getFloatTy());
  return Builder.CreateFCmpUEQ(Float, ConstantFP::getZero(Float->getType()));
}

/// The values that a loop's phis have after some of its iterations.
struct Progress {
  Value *Done;
  PhiValues Values;
};

class Rewriter {
public:
  Rewriter(Plan &P, const Limits &Allowed)
      : P(P), N(P.N), Allowed(Allowed), Builder(N.L.getHeader()->getContext()),
        Latch(N.L.getLoopLatch()), Exit(N.L.getExitBlock()) {}

  void run();

private:
  void prepare();
  void expandTests(SCEVExpander &Expander);
  Value *anyOverlap(ArrayRef<OverlapTest> Tests, SCEVExpander &Expander);
  Value *valueOf(const SCEV *S) const;
  unsigned independentIterations() const;

  BasicBlock *newBlock(const Twine &Name);
  PhiValues newPhis(const PhiValues &Like);
  void addIncoming(const PhiValues &Phis, const PhiValues &Values);
  void becomePhis(BasicBlock *Before, PhiValues &Values,
                  ArrayRef<Value **> Words);
  void bailOutIf(Value *Condition, const Progress &At);
  void enterScalarLoop(const Progress &At, Value *Trips);
  void leave(const Progress &At, Value *ScalarTrips);

  PhiValues emitStage(unsigned Lanes, Value *First, Value *Count, bool Once,
                      const PhiValues &Carries, ArrayRef<Backup> Backups);
  PhiValues emitStages(Value *First, Value *Count, const PhiValues &Carries,
                       ArrayRef<Backup> Backups = {});
  Progress progress(Value *Done, const PhiValues &Starts,
                    const PhiValues &Carries);
  void emitPlain();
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
  /// Where the vector code starts: at Initial or, if it is guarded and comes
  /// back, wherever the scalar loop paused.
  Progress From;
  /// The phis of ScalarEntry.
  Progress Resumed;
  PHINode *ScalarTrips = nullptr;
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

void Rewriter::expandTests(SCEVExpander &Expander) {
  Builder.SetInsertPoint(Tests->getTerminator());
  Unsafe =
      anyOverlap(P.Overlap.hazardsWithin(independentIterations()), Expander);
  const auto AlsoIf = [&](Value *Condition) {
    Unsafe = Builder.CreateOr(Condition, Unsafe);
  };
  AlsoIf(Expander.expandCodeForPredicate(&N.Assuming.getPredicate(),
                                         Tests->getTerminator()));
  // The source may never look at these values, so they may be poison.
  for (const auto &[Condition, Wanted] : N.Preconditions)
    AlsoIf(Builder.CreateFreeze(Wanted ? Builder.CreateNot(Condition)
                                       : Condition));
  for (const Node *Factor : P.K->Assumed) {
    const auto Number = [&](Wide Value) {
      return ConstantInt::getSigned(Factor->Source->getType(), int64_t(Value));
    };
    AlsoIf(Builder.CreateICmpUGT(
        Builder.CreateSub(Builder.CreateFreeze(Factor->Source),
                          Number(Factor->Range.Lo)),
        Number(Factor->Range.Hi - Factor->Range.Lo)));
  }
  if (P.Risks.needsGuard()) {
    MayOverwrite = anyOverlap(P.Overlap.overwrites(), Expander);
    // Bytes between the stores cannot be put back, and a copy made within the
    // loop might already hold another walk's results.
    const auto Writes = [](const Walk &W) { return W.writes(); };
    const bool SeveralWrite = count_if(P.Memory.Walks, Writes) > 1;
    if (any_of(P.Memory.Walks, [&](const Walk &W) {
          return W.writes() &&
                 (!W.writesDensely() || (SeveralWrite && W.reads()));
        }))
      AlsoIf(std::exchange(MayOverwrite, Builder.getFalse()));
  }
}

/// Does everything that needs the analyses, while they are still right.
void Rewriter::prepare() {
  for (const Reduction &Total : P.K->Reductions)
    if (Loop *Around = widestLoopSumming(Total, *P.K, N);
        Around && !P.Risks.needsGuard())
      KeptTotals[Total.Phi] = keepAcross(Total, N, *Around);
  Entry = N.L.getLoopPreheader();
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
  for (PHINode &Phi : N.L.getHeader()->phis())
    NoteCounter(&Phi);
  for (const PHINode &Result : Exit->phis())
    NoteCounter(Result.getIncomingValue(0));
  for (const Walk &W : P.Memory.Walks)
    Needed.insert(W.Start);

  SCEVExpander Expander(N.Evolution, "neon");
  Count = Expander.expandCodeFor(
      N.Evolution.getAddExpr(N.Repeats.lookup(&N.L),
                             N.Evolution.getOne(Builder.getInt32Ty())),
      nullptr, Entry->getTerminator());
  for (const SCEV *S : Needed)
    Expanded[S] = Expander.expandCodeFor(S, nullptr, Tests->getTerminator());
  for (const Walk &W : P.Memory.Walks)
    if (isa<SCEVAddRecExpr>(W.Start))
      P.Overlap.RowStarts[&W] = Expanded[W.Start];
  expandTests(Expander);
  Builder.SetCurrentDebugLocation(N.L.getStartLoc());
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

/// Replaces \p Values and \p Words by phis that have them on entry from \p
/// Before.
void Rewriter::becomePhis(BasicBlock *Before, PhiValues &Values,
                          ArrayRef<Value **> Words) {
  const auto Merge = [&](Value *&V) {
    PHINode *Phi = Builder.CreatePHI(V->getType(), 2);
    Phi->addIncoming(std::exchange(V, Phi), Before);
  };
  for_each(make_second_range(Values), Merge);
  for_each(make_pointee_range(Words), Merge);
}

void Rewriter::enterScalarLoop(const Progress &At, Value *Trips) {
  addIncoming(Resumed.Values, At.Values);
  if (ScalarTrips) {
    cast<PHINode>(Resumed.Done)->addIncoming(At.Done, Builder.GetInsertBlock());
    ScalarTrips->addIncoming(Trips, Builder.GetInsertBlock());
  }
}

/// Leaves all that follows \p At to the scalar loop, if \p Condition holds.
void Rewriter::bailOutIf(Value *Condition, const Progress &At) {
  enterScalarLoop(At, Builder.CreateSub(Count, At.Done));
  BasicBlock *Next = newBlock("neon.go");
  Builder.CreateCondBr(Condition, ScalarEntry, Next, rarelyTaken(Builder));
  Builder.SetInsertPoint(Next);
}

/// Ends the vector code: at the exit if nothing is left, or in the scalar loop.
void Rewriter::leave(const Progress &At, Value *Trips) {
  enterScalarLoop(At, Trips);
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
    else if (PHINode *Phi = phiUpdatedBy(Final, N.L))
      Final = At.Values.lookup(Phi);
    Result.addIncoming(Final, Builder.GetInsertBlock());
  }
  Builder.CreateCondBr(Builder.CreateICmpEQ(At.Done, Count), Exit, ScalarEntry);
}

Progress Rewriter::progress(Value *Done, const PhiValues &Starts,
                            const PhiValues &Carries) {
  Progress At{Done, leaveLanes(*P.K, Starts, Carries,
                               Builder.CreateSub(Done, From.Done), Builder)};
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
  const Stage Emitted(N, *P.K, Lanes,
                      {ValueOf, First, Trips, Carries, Backups});
  if (P.Risks.needsGuard())
    FloatGuard::label(Emitted);
  const bool IsTail = Lanes != P.Lanes;
  for (const auto &[Block, Scope] : Emitted.Regions) {
    auto *Branch = dyn_cast_or_null<BranchInst>(Block->getTerminator());
    if (!Branch || Branch->isUnconditional())
      continue;
    annotate(*Branch, "llvm.loop.isvectorized", 1);
    annotate(*Branch, "llvm.loop.unroll.disable");
    if (IsTail || P.Compact)
      annotate(*Branch, RemainderMark, 1);
    else if (Scope == &N.L)
      annotate(*Branch, IndependentMark, independentIterations() / Lanes);
    if (IsTail && Scope == &N.L)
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
  if (P.Risks.Rounds)
    bailOutIf(roundsOtherwise(Builder, guard::readStatus(Builder)), Initial);
  PhiValues Carries = enterLanes(*P.K, Initial.Values, Builder);
  for (const auto &[Phi, Slot] : KeptTotals)
    Carries[Phi] = Builder.CreateLoad(Slot->getAllocatedType(), Slot);
  Carries = emitStages(Initial.Done, VectorCount, Carries);
  Progress Reached = progress(VectorCount, Initial.Values, Carries);
  for (const auto &[Phi, Slot] : KeptTotals) {
    Builder.CreateStore(Carries[Phi], Slot);
    Reached.Values[Phi] = Initial.Values[Phi];
  }
  for (const Reduction &Total : P.K->Reductions)
    if (Total.isFloatExtreme())
      bailOutIf(isZeroOrNaN(Builder, Reached.Values[Total.Phi]), Initial);
  leave(Reached, nullptr);
}

void Rewriter::emitGuarded() {
  const auto ValueOf = [&](const SCEV *S) { return valueOf(S); };
  FloatGuard Guard(P, Allowed.Strip, MayOverwrite, ValueOf, Builder);
  const auto Word = [&](unsigned Value) { return Builder.getInt32(Value); };
  const auto Least = [&](Value *A, Value *B) {
    return Builder.CreateBinaryIntrinsic(Intrinsic::umin, A, B);
  };
  const auto AlsoFromHere = [&](Value *Phi, Value *Incoming) {
    cast<PHINode>(Phi)->addIncoming(Incoming, Builder.GetInsertBlock());
  };

  Value *Status = guard::readStatus(Builder);
  bailOutIf(roundsOtherwise(Builder, Status), From);
  Value *Before = Guard.takeFlags(Status);

  PhiValues Carries = enterLanes(*P.K, From.Values, Builder);
  Value *First = From.Done;
  BasicBlock *Strip = newBlock("neon.strip");
  BasicBlock *SetUp = Builder.CreateBr(Strip)->getParent();
  Builder.SetInsertPoint(Strip);
  becomePhis(SetUp, Carries, {&First, &Before});
  Value *Longest =
      Least(Builder.CreateAdd(First, Word(std::max(FirstStrip, P.Lanes))),
            Word(Guard.stripLength()));
  Value *Length = Least(Longest, Builder.CreateSub(VectorCount, First));
  PhiValues Results = Carries;
  const SmallVector<Backup> Backups = Guard.begin(First, Length, Results);
  Results = emitStages(First, Length, Results, Backups);
  Value *After = Guard.end(Results);
  BasicBlock *Failed = newBlock("neon.failed");
  BasicBlock *Passed = newBlock("neon.passed");
  Builder.CreateCondBr(Guard.failed(After), Failed, Passed,
                       rarelyTaken(Builder));

  Builder.SetInsertPoint(Passed);
  Value *Done = Builder.CreateAdd(First, Length);
  addIncoming(Carries, Results);
  AlsoFromHere(First, Done);
  AlsoFromHere(Before, After);
  BasicBlock *Ended = newBlock("neon.ended");
  Builder.CreateCondBr(Builder.CreateICmpEQ(Done, VectorCount), Ended, Strip);
  Builder.SetInsertPoint(Ended);
  Value *Spell = Builder.getInt32(-1);
  becomePhis(Passed, Results, {&Done, &Spell});

  // If the very first strip since resuming failed, denormals are probably still
  // about, and the scalar loop runs for as long again as everything so far.
  Builder.SetInsertPoint(Failed);
  Guard.undo(First, Length, Before);
  addIncoming(Results, Carries);
  AlsoFromHere(Done, First);
  AlsoFromHere(Spell,
               Builder.CreateSelect(Builder.CreateICmpEQ(First, From.Done),
                                    Builder.CreateAdd(First, Length), Length));
  Builder.CreateBr(Ended);

  Builder.SetInsertPoint(Ended);
  Guard.returnFlags(Status);
  Value *Returns =
      Builder.CreateICmpULT(Spell, Builder.CreateSub(VectorCount, Done));
  leave(progress(Done, From.Values, Results),
        Builder.CreateSelect(Returns, Spell, Builder.CreateSub(Count, Done)));

  endAfter(N.L, ScalarTrips);
  BasicBlock *Paused = BasicBlock::Create(Builder.getContext(), "scalar.paused",
                                          Entry->getParent(), Exit);
  Latch->getTerminator()->replaceSuccessorWith(Exit, Paused);
  Exit->replacePhiUsesWith(Latch, Paused);
  Builder.SetInsertPoint(Paused);
  Done = Builder.CreateAdd(Resumed.Done, ScalarTrips);
  AlsoFromHere(From.Done, Done);
  for (const auto &[Phi, Value] : From.Values)
    AlsoFromHere(Value, Phi->getIncomingValueForBlock(Latch));
  Builder.CreateCondBr(Builder.CreateICmpNE(Done, Count), Tests, Exit,
                       rarelyTaken(Builder));
}

void Rewriter::markScalarLoop() {
  Instruction &BackEdge = *Latch->getTerminator();
  if (!P.K->Assumed.empty()) {
    annotate(BackEdge, GeneralVersionMark);
    return;
  }
  annotate(BackEdge, "llvm.loop.isvectorized", 1);
  annotate(BackEdge, "llvm.loop.unroll.runtime.disable");
  annotate(BackEdge, RemainderMark, 1);
}

void Rewriter::run() {
  prepare();
  Initial.Done = Builder.getInt32(0);
  for (PHINode &Phi : N.L.getHeader()->phis())
    Initial.Values[&Phi] = Phi.getIncomingValueForBlock(ScalarEntry);
  Builder.SetInsertPoint(ScalarEntry->getTerminator());
  Resumed.Values = newPhis(Initial.Values);
  for (const auto &[Phi, Value] : Resumed.Values)
    Phi->setIncomingValueForBlock(ScalarEntry, Value);
  if (P.Risks.needsGuard()) {
    Resumed.Done = Builder.CreatePHI(Builder.getInt32Ty(), 2);
    ScalarTrips = Builder.CreatePHI(Builder.getInt32Ty(), 2);
  }

  Entry->getTerminator()->eraseFromParent();
  Tests->getTerminator()->eraseFromParent();
  Builder.SetInsertPoint(Entry);
  Builder.SetCurrentDebugLocation(N.L.getStartLoc());
  enterScalarLoop(Initial, Count);
  Builder.CreateCondBr(
      Builder.CreateICmpULT(Count, Builder.getInt32(P.MinTrips + P.KeepsLast)),
      ScalarEntry, Tests);
  Builder.SetInsertPoint(Tests);
  From = Initial;
  if (P.Risks.needsGuard()) {
    // The tests are repeated on resuming. That makes the cycle irreducible, so
    // nothing is hoisted out of it onto the path of short loops.
    Builder.SetInsertPoint(Tests, Tests->begin());
    becomePhis(Entry, From.Values, {&From.Done});
    Builder.SetInsertPoint(Tests);
  }
  bailOutIf(Unsafe, From);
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

} // namespace cortune::vectorize
