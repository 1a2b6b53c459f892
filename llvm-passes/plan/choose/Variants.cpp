#include "plan/choose/Variants.h"

#include "analysis/Loops.h"
#include "plan/build/Build.h"
#include "plan/choose/Choose.h"
#include "plan/choose/Trips.h"
#include "plan/ir/Print.h"
#include "plan/transform/Channels.h"
#include "plan/transform/Distribute.h"
#include "plan/transform/Reshape.h"
#include "support/StackBuffer.h"
#include "support/Testing.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <cmath>

using namespace llvm;

namespace cortune::plan {
namespace {

/// A further copy of the loop must be this much faster than the plan that it
/// has without.
constexpr double WorthCopying = 1.4;
constexpr unsigned MostInstructions = 400;

/// Each sees what those before it have left.
const Reshape *const Reshapes[] = {&CountBins, &SpellOut, &Segments,
                                   &SeparateLoads, &SeparateStores};

Attempt planned(Loop &L, const PassContext &Context, const Limits &Allowed,
                const Guess &Guessed = {}) {
  Attempt Result = built(L, Context, Allowed, Guessed);
  if (!Result.Refused)
    Result.Refused = choose(*Result.P, Allowed);
  return Result;
}

/// A plan that assumes that a ring does not wrap around hardly ever runs.
double cyclesToBeat(Loop &L, const PassContext &Context,
                    const Limits &Allowed) {
  const Attempt Plain = planned(L, Context, Allowed);
  return Plain.P->Control.Assumed.empty() ? Plain.cycles() : INFINITY;
}

/// What a copy of a loop has become.
struct Form {
  /// Of the loop to plan; null if there is none.
  BasicBlock *Header = nullptr;
  /// The cycles that an iteration spends outside that.
  double Besides = 0;
  /// If set, it takes the place of the condition.
  Value *Holds = nullptr;
  /// The cycles that a run spends outside the loop to plan.
  int SetUp = 0;
};

/// Lets \p Change work on a copy of \p L, and keeps that where \p Condition
/// holds if it then has a plan of fewer than \p Cycles.
bool tryOnCopy(Loop &L, Value *Condition, double Cycles,
               const PassContext &Context, const Limits &Allowed,
               function_ref<Form(Loop &)> Change) {
  BasicBlock *Fork = L.getLoopPreheader();
  const SCEV *Repeats = L.isInnermost() ? repeatsOf(L, Context) : nullptr;
  // Short runs stay with the loop as it was written.
  Value *Length = Repeats && !isa<SCEVConstant>(Repeats)
                      ? computeBefore(Repeats, L, Context)
                      : nullptr;
  Instruction *BackEdge = L.getLoopLatch()->getTerminator();
  Loop &Copy = undecidedCopy(L, Context);
  if (!isa<Constant>(Condition))
    for (Loop *Each : L.getLoopsInPreorder())
      setRank(*Each, std::min(rankOf(*Each), Rank::Middling));
  const auto [Header, Besides, Holds, SetUp] = Change(Copy);
  if (Holds)
    Condition = Holds;
  Loop *Changed = Header ? reanalysed(Header, Context) : nullptr;
  bool Pays = false;
  unsigned MinTrips = 0;
  if (Changed) {
    const Attempt Result = planned(*Changed, Context, Allowed);
    Pays = WorthCopying * (Result.cycles() + Besides) < Cycles;
    if (Pays)
      MinTrips =
          Result.P->MinTrips +
          unsigned(SetUp /
                   std::max(Result.P->ScalarCycles - Result.cycles(), 1.0));
    if (Result.Refused)
      printIfAsked(*Result.P, *Result.Refused);
  }
  if (Pays)
    addStringMetadataToLoop(Changed, ReshapedMark, 1);

  auto *Choice = cast<BranchInst>(Fork->getTerminator());
  IRBuilder<> Builder(Choice);

  if (Length) {
    if (Pays && isa<Constant>(Condition))
      leaveAlone(*BackEdge);
    Condition = Builder.CreateAnd(
        Builder.CreateICmpUGE(Length,
                              Builder.getInt32(std::max(MinTrips, 1U) - 1)),
        Condition);
  }
  if (!Pays)
    RecursivelyDeleteTriviallyDeadInstructions(
        std::exchange(Condition, Builder.getFalse()));
  settle(*Choice,
         isa<Constant>(Condition) ? Condition
                                  : testing::mayFail(Builder, Condition),
         Context);
  return Pays;
}

Value *testReshapes(Loop &Copy, BasicBlock &Fork, const PassContext &Context) {
  IRBuilder<> Builder(Fork.getTerminator());
  Value *Holds = Builder.getTrue();
  for (const Reshape *Each : Reshapes)
    if (Each->Test)
      Holds = Builder.CreateAnd(Holds, Each->Test(Copy, Fork, Context));
  return Holds;
}

bool mayBeCured(const Verdict &Refused) {
  return !Refused || !is_contained({Reason::Pragma, Reason::TooLarge,
                                    Reason::Volatile, Reason::DoublePrecision,
                                    Reason::Stack, Reason::InvariantStore},
                                   Refused->Why);
}

/// Adds the next version for a likely number of channels, or tries to.
bool guessChannels(Loop &L, const PassContext &Context, const Limits &Allowed) {
  const unsigned Tried = getIntLoopAttribute(&L, ChannelsMark);
  const std::optional<Channels> Found =
      isMajor(L) ? Channels::of(L, Context) : std::nullopt;
  if (!Found || Tried >= Found->Likely.size())
    return false;
  const unsigned Number = Found->Likely[Tried];
  const DebugLoc Location = L.getStartLoc();
  addStringMetadataToLoop(&L, ChannelsMark, Tried + 1);
  IRBuilder<> Builder(L.getLoopPreheader()->getTerminator());
  Value *Condition =
      Builder.CreateICmpEQ(Builder.CreateFreeze(Found->Count),
                           ConstantInt::get(Found->Count->getType(), Number));
  const auto Fix = [&](Loop &Copy) {
    // The loop itself is no stand-in: it serves every other number.
    for (Loop *Each : L.getLoopsInPreorder())
      setRank(*Each, Rank::Major);
    setRank(Copy, Rank::Middling);
    return Form{Found->specialise(Copy, Number, Context)};
  };
  if (tryOnCopy(L, Condition, INFINITY, Context, Allowed, Fix))
    Context.applied(Location, "Guessed",
                    "has a version for " + Twine(Number) +
                        (Number == 1 ? " channel" : " channels"));
  return true;
}

bool interchange(Plan &P, const PassContext &Context, const Limits &Allowed) {
  Value *Condition = P.IsBuilt ? Interchange::test(P) : nullptr;
  if (!Condition)
    return false;
  const DebugLoc Location = P.Control.Location;
  addStringMetadataToLoop(&P.loop(), ReshapedMark, 1);
  const auto Swap = [&](Loop &Copy) {
    const Attempt Nest = built(Copy, Context, Allowed);
    return Form{Nest.P->IsBuilt ? Interchange::apply(Nest.P->Control)
                                : nullptr};
  };
  if (tryOnCopy(P.loop(), Condition, INFINITY, Context, Allowed, Swap))
    Context.applied(Location, "Interchanged",
                    "changed places with its inner loop, to walk along rows");
  return true;
}

bool skipLeftOvers(Plan &P, const PassContext &Context, const Limits &Allowed) {
  Loop &L = P.loop();
  const std::optional<LeftOvers> Found = LeftOvers::in(P.Control);
  if (!Found)
    return false;
  const DebugLoc Location = P.Control.Location;
  addStringMetadataToLoop(&L, ReshapedMark, 1);
  const auto Drop = [&](Loop &Copy) {
    BasicBlock *Header = Copy.getHeader();
    Found->drop(Copy, Context);
    return Form{Header};
  };
  if (tryOnCopy(L, Found->test(L), INFINITY, Context, Allowed, Drop))
    Context.applied(
        Location, "Guessed",
        "has a version for when its inner loop leaves nothing over");
  return true;
}

bool narrow(Loop &L, const Narrowing &How, const PassContext &Context,
            const Limits &Allowed) {
  if (findOptionMDForLoop(&L, How.Mark) || !How.Suits(L, Context))
    return false;
  const DebugLoc Location = L.getStartLoc();
  addStringMetadataToLoop(&L, How.Mark, 0);
  SmallVector<WeakVH> BackEdges;
  for (const Loop *Each : L.getLoopsInPreorder())
    BackEdges.emplace_back(Each->getLoopLatch()->getTerminator());
  const auto Cut = [&](Loop &Copy) {
    BasicBlock *Header = Copy.getHeader();
    BasicBlock *Fork = Copy.getLoopPreheader()->getSinglePredecessor();
    addStringMetadataToLoop(&Copy, How.Mark, 1);
    return Form{Header, 0, How.Apply(Copy, *Fork->getTerminator(), Context)};
  };
  if (!tryOnCopy(L, ConstantInt::getTrue(L.getHeader()->getContext()), INFINITY,
                 Context, Allowed, Cut))
    return true;
  for (Value *BackEdge : BackEdges)
    if (BackEdge)
      leaveAlone(*cast<Instruction>(BackEdge));
  Context.applied(Location, "Simplified", How.Effect);
  return true;
}

/// The cycles of the innermost loop \p L without a plan.
double cyclesAsItIs(const Loop &L, const PassContext &Context) {
  const auto Decides = [](const BasicBlock *Block) {
    return any_of(*Block, IsaPred<FCmpInst, FPToSIInst, FPToUIInst>);
  };
  return cyclesOf(L, Context,
                  {.FloatsOnNeon = !Context.core().pipelinesVfp() &&
                                   !hasCalls(L, Context) &&
                                   none_of(L.blocks(), Decides)});
}

} // namespace

double Attempt::cycles() const { return Refused ? INFINITY : P->VectorCycles; }

Analyses analysesOf(const PassContext &Context) {
  return {Context.get<LoopAnalysis>(),
          Context.get<ScalarEvolutionAnalysis>(),
          Context.get<DominatorTreeAnalysis>(),
          Context.get<AssumptionAnalysis>(),
          Context.get<AAManager>(),
          Context.core()};
}

Attempt built(Loop &L, const PassContext &Context, const Limits &Allowed,
              const Guess &Guessed) {
  Attempt Result{std::make_unique<Plan>(L, analysesOf(Context)), std::nullopt};
  Result.P->Control.Guesses = Guessed;
  Result.Refused = build(*Result.P, Allowed.MayRace);
  return Result;
}

Loop &undecidedCopy(Loop &L, const PassContext &Context) {
  IRBuilder<> Builder(L.getLoopPreheader()->getTerminator());
  return versionLoop(L, undecided(Builder), Admits::Copy, Context);
}

void settle(BranchInst &Choice, Value *Condition, const PassContext &Context) {
  Value *Former = Choice.getCondition();
  Choice.setCondition(Condition);
  RecursivelyDeleteTriviallyDeadInstructions(Former);
  Context.analyses().invalidate(Context.function(), PreservedAnalyses::none());
  ConstantFoldTerminator(Choice.getParent());
  EliminateUnreachableBlocks(Context.function());
}

Loop *reanalysed(BasicBlock *Header, const PassContext &Context) {
  Context.analyses().invalidate(Context.function(), PreservedAnalyses::none());
  Loop *L = Context.get<LoopAnalysis>().getLoopFor(Header);
  return L && L->getHeader() == Header && canonicalize(*L, Context) &&
                 L->getHeader() == Header
             ? L
             : nullptr;
}

bool reshape(Attempt &Plain, const PassContext &Context,
             const Limits &Allowed) {
  Plan &P = *Plain.P;
  Loop &L = P.loop();
  if (Plain.Refused && mayGrow(L) && !isMinor(L) &&
      hoistGuardedLoads(P.Control))
    return true;
  if (!mayBeCured(Plain.Refused) || !mayGrow(L) || isMinor(L))
    return false;

  if (carryChosenLoads(P.Control) || ((Plain.Refused || L.isInnermost()) &&
                                      guessChannels(L, Context, Allowed)))
    return true;
  if (Overlaps Order(P.Control, P.Memory);
      !Plain.Refused && !Order.analyse() && carryStoredLoads(P, Order))
    return true;
  if (findOptionMDForLoop(&L, ReshapedMark) ||
      sizeOf(L, Context) > MostInstructions)
    return false;
  if (Plain.Refused &&
      (interchange(P, Context, Allowed) || narrow(L, Trim, Context, Allowed) ||
       narrow(L, CheckAhead, Context, Allowed)))
    return true;

  const auto Suits = [&](const Reshape *Each) {
    return Each->Suits(L, Context);
  };
  if (!hasOnlySpeltCalls(L) || none_of(Reshapes, Suits))
    return !Plain.Refused && skipLeftOvers(P, Context, Allowed);

  const DebugLoc Location = P.Control.Location;
  addStringMetadataToLoop(&L, ReshapedMark, 1);
  SmallVector<StringRef> Effects;
  Value *Always = ConstantInt::getTrue(L.getHeader()->getContext());
  const double Scalar = L.isInnermost() ? cyclesAsItIs(L, Context) : 0;
  const auto ApplyAll = [&](Loop &Copy) {
    BasicBlock *Fork = Copy.getLoopPreheader()->getSinglePredecessor();
    Form Result{Copy.getHeader(), 0, Always};
    for (const Reshape *Each : Reshapes) {
      Loop *Now = Result.Header ? reanalysed(Result.Header, Context) : nullptr;
      if (Now && Each == Reshapes[0])
        Result.Holds = testReshapes(*Now, *Fork, Context);
      if (!Now || !Each->Suits(*Now, Context))
        continue;
      Result.Header = Each->Apply(*Now, Context);
      Result.SetUp += Each->SetUpCycles;
      Result.Besides += Each->LeftOver * Scalar;
      Effects.push_back(Each->Effect);
    }
    return Result;
  };
  if (tryOnCopy(L, Always, cyclesToBeat(L, Context, Allowed), Context, Allowed,
                ApplyAll))
    Context.applied(Location, "Reshaped", join(Effects, "; "));
  return true;
}

bool distribute(Loop &L, const PassContext &Context, const Limits &Allowed) {
  // Entering and leaving two loops, and the core's wait for what NEON stored.
  const int CyclesPerStrip =
      4 * Context.core().BranchPenalty + 2 * Context.core().Neon.StoreHazard;
  if (findOptionMDForLoop(&L, DistributedMark) ||
      getOptionalBoolLoopAttribute(&L, "llvm.loop.distribute.enable") ==
          false ||
      !mayGrow(L) || isMinor(L) || sizeOf(L, Context) > MostInstructions ||
      (L.isInnermost() ? !isMajor(L) : none_of(L, sumsInOrder)))
    return false;
  Value *Condition = Distribution::test(L, Context);
  if (!Condition)
    return false;
  const DebugLoc Location = L.getStartLoc();
  const bool IsNest = !L.isInnermost();
  addStringMetadataToLoop(&L, DistributedMark, 1);
  const auto Split = [&](Loop &Copy) -> Form {
    const std::optional<Distribution> Parts =
        Distribution::apply(Copy, Context);
    const Loop *Rest = Parts ? reanalysed(Parts->Rest, Context) : nullptr;
    if (!Rest)
      return {};
    return {Parts->Ahead,
            IsNest ? 0
                   : cyclesAsItIs(*Rest, Context) +
                         double(CyclesPerStrip) / Parts->StripLength};
  };
  if (tryOnCopy(L, Condition, IsNest ? INFINITY : cyclesAsItIs(L, Context),
                Context, Allowed, Split)) {
    StackBuffer::keepFrame(Context.function());
    Context.applied(
        Location, "Distributed",
        "what suits vectors runs ahead of the rest, strip by strip");
  }
  return true;
}

BasicBlock *reroll(const Statements &Found, const PassContext &Context,
                   const Limits &Allowed) {
  BasicBlock &Block = *Found.Stores.front()->getParent();
  BranchInst *Choice = Found.addLoop();
  BasicBlock *Plain = Choice->getSuccessor(1);
  BasicBlock *After = Plain->getSingleSuccessor();
  Loop *Rolled =
      reanalysed(Choice->getSuccessor(0)->getSingleSuccessor(), Context);
  bool Pays = false;
  if (Rolled) {
    const Attempt Result = planned(*Rolled, Context, Allowed);
    Pays = !Result.Refused &&
           WorthCopying * (Result.cycles() * double(Found.Stores.size()) +
                           setUpCycles(*Result.P)) <
               estimate(*Plain, Context.core()).Cycles;
  }
  if (Pays) {
    addStringMetadataToLoop(Rolled, RolledMark, 1);
    Context.applied(*Found.Stores.front(), "Rerolled",
                    Twine(Found.Stores.size()) +
                        " like statements become a loop");
  }
  settle(*Choice, ConstantInt::getBool(Block.getContext(), Pays), Context);
  for (BasicBlock *Next = Block.getSingleSuccessor();
       Next && MergeBlockIntoPredecessor(Next);)
    Next = Block.getSingleSuccessor();
  return Pays ? After : nullptr;
}

std::optional<Attempt> scheduled(const Plan &Usual, const LoopSchedule &Wanted,
                                 const PassContext &Context, Limits Allowed) {
  for (const auto Which :
       {LoopSchedule::Search, LoopSchedule::Lanes, LoopSchedule::Form,
        LoopSchedule::Factors, LoopSchedule::Strip})
    Allowed.Wanted[Which] = Wanted[Which];
  if (Allowed.Wanted.isOpen() || Wanted[LoopSchedule::Lanes] == 0U)
    return std::nullopt;
  Allowed.Lanes = Wanted[LoopSchedule::Lanes].value_or(Allowed.Lanes);
  Allowed.Strip = Wanted[LoopSchedule::Strip].value_or(Allowed.Strip);
  if (Wanted[LoopSchedule::Lanes])
    Allowed.MinSpeedup = 0;
  Attempt Result =
      planned(Usual.loop(), Context, Allowed, Usual.Control.Guesses);
  // A version for a guess must assume nothing else.
  if (Result.Refused ||
      !Allowed.Wanted.without(Result.P->schedule()).isOpen() ||
      (!Usual.Control.Guesses.empty() && !Result.P->Body->Assumed.empty()))
    return std::nullopt;
  return Result;
}

std::optional<Attempt> guessed(const Attempt &Plain, const PassContext &Context,
                               const Limits &Allowed) {
  Loop &L = Plain.P->loop();
  if (!Plain.P->IsBuilt || !isMajor(L) || !mayGrow(L))
    return std::nullopt;
  const SmallVector<Guess, 3> Guesses = guessSteps(Plain.P->Memory);
  unsigned Tried = getIntLoopAttribute(&L, GuessedMark);
  if (Tried >= Guesses.size())
    return std::nullopt;
  const double General = planned(L, Context, Allowed).cycles();
  while (Tried < Guesses.size()) {
    Attempt Version = planned(L, Context, Allowed, Guesses[Tried++]);
    addStringMetadataToLoop(&L, GuessedMark, Tried);
    if (WorthCopying * Version.cycles() < General &&
        Version.P->Body->Assumed.empty())
      return Version;
  }
  return std::nullopt;
}

} // namespace cortune::plan
