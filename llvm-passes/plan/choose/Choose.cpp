#include "plan/choose/Choose.h"

#include "analysis/Loops.h"
#include "plan/choose/Cost.h"
#include "plan/choose/Widths.h"
#include "plan/emit/RunningTotals.h"
#include "plan/emit/neon/Winners.h"
#include "plan/transform/Front.h"
#include "plan/transform/Strips.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <cmath>

using namespace llvm;

namespace cortune::plan {
namespace {

/// A guard takes some fifty instructions, and must earn them.
constexpr double GuardedSpeedup = 1.3;
constexpr double MinorSpeedup = 2;
/// A test of two addresses, and the other set-up of a vector loop.
constexpr double CyclesPerTest = 5;
constexpr double SetUpCycles = 6;
/// Finding the length of a strip, and waiting for its last result.
constexpr double StripCycles = 24;
/// Finding the room of a round, and the values to go on with.
constexpr double RoundCycles = 40;
/// A small body mostly waits for its results in the tail loop. This many
/// instructions may go on wider steps before it.
constexpr unsigned StepBudget = 24;

/// True if some result of the loop can only come from the scalar code.
bool needsScalarResults(Nest &N) {
  return !N.leavesEarly() &&
         any_of(N.Root.getExitBlock()->phis(), [&](const PHINode &Result) {
           Value *Inside = Result.getIncomingValue(0);
           return !N.Root.isLoopInvariant(Inside) &&
                  !phiUpdatedBy(Inside, N.Root) && !N.counterOf(Inside);
         });
}

/// The iterations that vectors can take, if that is a constant; otherwise 0.
uint64_t fixedTrips(const Plan &P) {
  const auto *Fixed =
      dyn_cast<SCEVConstant>(P.Control.Repeats.lookup(&P.loop()));
  if (!Fixed || P.takesRounds() || Fixed->isZero())
    return 0;
  return Fixed->getAPInt().getZExtValue() + !P.Control.leavesEarly() -
         P.KeepsLast;
}

void chooseTails(Plan &P, ArrayRef<Width> Widths) {
  const uint64_t Trips = fixedTrips(P);
  const bool NeedsNoTail =
      Trips >= P.Lanes && Trips % P.Lanes < Widths.front().Lanes;
  P.TailLanes = NeedsNoTail ? P.Lanes : Widths.front().Lanes;
  if (P.takesStrips() || P.takesRounds() || !P.Control.Guesses.empty() ||
      !P.loop().isInnermost())
    return;
  unsigned Spent = 0;
  for (const Width &Step : reverse(Widths)) {
    if (Step.Lanes >= P.Lanes || Step.Lanes <= P.TailLanes ||
        (Trips != 0 && (Trips & Step.Lanes) == 0))
      continue;
    Spent += Step.Instructions;
    if (Spent <= StepBudget)
      P.Steps.push_back(Step.Lanes);
  }
}

/// In a nest, each iteration that is left over costs as much as dozens in
/// lanes.
bool mayOverlapTail(const Plan &P) {
  const Kernel &K = *P.Body;
  return !P.loop().isInnermost() && P.TailLanes != P.Lanes && !P.KeepsLast &&
         !P.takesRounds() && !P.Control.leavesEarly() && P.StripLength == 0 &&
         K.Buffers.empty() && !K.carriesValues() && P.Overlap.allowsRepeats();
}

bool replacesScalarLoop(const Plan &P) {
  const uint64_t Trips = fixedTrips(P);
  return Trips != 0 && Trips % P.Lanes == 0 && !P.KeepsLast &&
         P.Conditions.empty() && !P.takesStrips() && !P.Risks.Rounds &&
         !P.takesRounds() && !P.Control.leavesEarly() &&
         none_of(P.Body->Reductions, std::mem_fn(&Reduction::isFloatExtreme));
}

/// Adds to the conditions that the accesses keep their order where it matters.
Verdict requireApart(Plan &P) {
  for (const Suspect &Pair : P.Overlap.Suspects) {
    if (Pair.Other->Row) {
      P.Conditions.emplace_back(condition::RowsApart{Pair});
      continue;
    }
    if (!P.Risks.needsGuard() && !P.takesRounds() && !Pair.IsRetyped &&
        P.Overlap.mayTrail(Pair)) {
      P.Conditions.emplace_back(condition::Trails{Pair});
      continue;
    }
    unsigned Window = P.window();
    if (P.Body->hasMaskedStores())
      Window = std::max(Window, P.Capacity);
    // A search reads a whole page ahead of the stores.
    if (P.Finder)
      Window = SmallestPage;
    if (mustStayApart(Pair, P))
      Window = 0;
    else if (Pair.IsRetyped)
      continue;
    const OverlapTest Test =
        Window != 0 ? P.Overlap.hazard(Pair, Window) : P.Overlap.contact(Pair);
    const std::optional<bool> Overlaps = Test.outcome(P.Control.Evolution);
    if (Overlaps == true && !P.takesRounds())
      return refuse(Reason::Overlap, "it stores to what it has yet to read");
    if (Overlaps != false || P.takesRounds())
      P.Conditions.emplace_back(condition::Apart{Pair, Window});
  }
  return std::nullopt;
}

Verdict listConditions(Plan &P) {
  for (const SCEVPredicate *Predicate : P.Control.Assumed)
    P.Conditions.emplace_back(condition::NoWrap{Predicate});
  for (const auto &[Invariant, Wanted] : P.Control.Preconditions)
    P.Conditions.emplace_back(condition::HasValue{
        Invariant, ConstantInt::getBool(Invariant->getContext(), Wanted)});
  for (const Node *Factor : P.Body->Assumed)
    P.Conditions.emplace_back(condition::InRange{Factor});
  for (Node *Lookup : P.Body->InPage)
    if (P.Body->Live.contains(Lookup))
      P.Conditions.emplace_back(condition::InPage{Lookup});
  for (const auto &[Invariant, Wanted] : P.Control.Guesses)
    P.Conditions.emplace_back(condition::HasValue{Invariant, Wanted});
  return requireApart(P);
}

/// True if the histories can be found anew from iterations that have passed.
bool canStepBack(const Plan &P) {
  const auto MayFault = [](const Node *N) {
    return N->is(Op::Gather) || (N->From && !N->From->Witnesses.empty());
  };
  return P.Body->Histories.size() <= P.Lanes && !P.Risks.needsGuard() &&
         !P.Risks.Rounds && none_of(P.Body->Live, MayFault);
}

Verdict checkRounds(const Plan &P) {
  if (P.Finder && findOptionMDForLoop(&P.loop(), BriefMark))
    return refuse(Reason::FewTrips,
                  "it seems one of the short searches of a parser");
  if (!mayGrow(P.loop()) || (isMinor(P.loop()) && P.MaxRun == 0))
    return refuse(Reason::MinorLoop,
                  "it is too small a part of its function for the code that it "
                  "would need");
  // A front and a budget come before any test, so they may assume nothing.
  if (!P.loop().isInnermost() || !P.Body->Assumed.empty() ||
      !P.Control.Guesses.empty() || !P.Control.Assumed.empty())
    return refuse(Reason::ControlFlow,
                  "it would have to pause, and is too intricate for that");
  if (!P.Finder)
    return std::nullopt;
  if (!P.Control.Preconditions.empty())
    return refuse(Reason::EarlyExit, "an invariant decides whether it leaves");
  if (P.Overlap.MaxLanes < SmallestPage ||
      (P.Body->isIdle() && !canStepBack(P)))
    return refuse(Reason::Recurrence,
                  "whether an iteration leaves depends on those before it");
  return std::nullopt;
}

void timeSearch(Plan &P) {
  const Core &Cpu = P.Control.Cpu;
  Search &S = *P.Finder;
  const double Overhead =
      RoundCycles + 3 * Cpu.BranchPenalty +
      Cpu.timing("to_core").Result * (S.Risks.needsGuard() ? 4 : 2);
  // A body that works has loops of its own to enter and leave.
  const double Start =
      Overhead +
      (P.Body->isIdle() ? 0 : setUpCycles(P) + 3 * Cpu.BranchPenalty);
  S.Ahead = planFront(P, Start);
  P.MinTrips = std::max(
      {unsigned(std::ceil(Start / P.ScalarCycles)), P.TailLanes, S.Lanes});
  S.FirstSpan = alignTo(std::ceil(Overhead / 2 / S.Cycles), S.Lanes);
  for (const Walk *W : S.Walks)
    P.VectorCycles +=
        2 * Overhead * double(std::abs(W->stride().value_or(0))) / SmallestPage;
  P.VectorCycles += S.Cycles;
}

double roundCycles(const Plan &P) {
  return RoundCycles + 2 * P.Control.Cpu.BranchPenalty;
}

/// Some rounds pass before the scalar loop has touched a conditional page.
double waitingCycles(const Plan &P) {
  constexpr int Rounds = 3;
  return !P.Finder && any_of(P.Memory.Walks,
                             [](const Walk &W) { return !W.Witnesses.empty(); })
             ? Rounds * roundCycles(P)
             : 0;
}

/// An iteration takes \p Scalar cycles, or \p Even ones allowing for even data,
/// against \p Vector.
void findFewestTrips(Plan &P, double Scalar, double Even, double Vector) {
  constexpr double LeastGain = 0.1;
  // LLVM would write out a short loop, which then needs no counter.
  constexpr uint64_t WrittenOut = 16;
  constexpr double CounterCycles = 1.5;
  if (const uint64_t Trips = fixedTrips(P);
      Trips != 0 && Trips <= WrittenOut && P.Overlap.pairs() != 0)
    Vector += CounterCycles;
  const double Gain =
      std::max({LeastGain, (Scalar - Vector) / 2, Even - Vector});
  const auto Repaying = [&](double Cycles) -> unsigned {
    const unsigned Trips =
        std::max<unsigned>(P.MinTrips, std::ceil(Cycles / Gain));
    return P.Body->isIdle() ? P.MinTrips : alignTo(Trips, P.TailLanes);
  };
  P.MinRound = Repaying(setUpCycles(P));
  P.MinTrips = Repaying(setUpCycles(P) + waitingCycles(P));
}

bool isTooShort(const Plan &P) {
  const unsigned Likely = likelyMostTrips(P.loop(), P.Control.Evolution);
  // A loop along a small array is on average half as long as that.
  unsigned Slack = Likely == P.Control.MaxTrips ? 1 : 2;
  unsigned Least = P.MinTrips + P.KeepsLast;
  if (P.Finder) {
    // A length that fits a byte seldom comes near its limit.
    constexpr unsigned UnusedRange = 8;
    Least += P.Finder->Ahead.Length;
    if (none_of(P.Control.Bounds, IsaPred<SCEVConstant>))
      Slack = UnusedRange;
  }
  return Likely != 0 && Likely < Slack * Least;
}

} // namespace

double setUpCycles(const Plan &P) {
  const double Transfer = P.Control.Cpu.timing("to_core").Result;
  const auto IsKept = [&](const Reduction &Total) {
    return widestLoopSumming(Total, *P.Body, P.Control);
  };
  const int StatusReads = P.Risks.needsGuard() ? 2 : int(P.Risks.Rounds);
  // Comparing the lanes of a winner takes some twenty dependent operations.
  constexpr double ContestCycles = 80;
  // The least that is committed is a word of the mask.
  constexpr double CommitCycles = 110;
  const bool Waits =
      any_of(P.Body->Reductions, std::mem_fn(&Reduction::isFloatExtreme)) ||
      !P.Body->Scans.empty() || !P.Body->Winners.empty() || P.Body->Doubt ||
      P.Body->hasMaskedStores();
  constexpr double UsualRows = 16;
  // A variable step adds a product and a choice of ends.
  constexpr double StepTests = 2;
  double Tests = P.Overlap.pairs();
  for (const Suspect &Pair : P.Overlap.Suspects)
    Tests += (Pair.Other->Row ? UsualRows : 0) +
             (Pair.Writer->stride() && Pair.Other->stride() ? 0 : StepTests);
  return SetUpCycles + CyclesPerTest * Tests +
         ContestCycles * double(P.Body->Winners.size()) +
         (P.Body->hasMaskedStores() ? CommitCycles : 0) +
         (P.takesRounds() && !P.Finder ? roundCycles(P) : 0) +
         (P.takesStrips() ? StripCycles : 0) +
         P.Control.Cpu.timing("fpscr_to_core").Result * StatusReads +
         Transfer * int(Waits) +
         (all_of(P.Body->Reductions, IsKept) ? 0 : Transfer + SetUpCycles);
}

Verdict choose(Plan &P, const Limits &Allowed) {
  if (Verdict Refused = P.Overlap.analyse())
    return Refused;
  if (P.Control.has(Departure::Kind::Searched))
    if (Verdict Refused = chooseSearch(P))
      return Refused;
  Candidate Best = bestCandidate(P, Allowed);
  if (Best.Refused)
    return Best.Refused;
  P.Body = std::move(Best.Body);
  P.Needed.insert_range(Best.Needed);
  const Function &F = P.function();
  P.Risks = FloatRisks::of(*P.Body, F);
  P.Compact = isMinor(P.loop());
  const Width &Main = Best.Widths[Best.Best];
  const Width &Tail = Best.Widths.front();
  P.Lanes = Main.Lanes;
  P.Spills = Main.Spills;
  if (!Allowed.ExactFloat &&
      (P.Risks.needsGuard() || (P.Finder && P.Finder->Risks.needsGuard())))
    return refuse(Reason::Denormals, "NEON would flush denormals");
  P.KeepsLast = Main.ReadsAhead || Tail.ReadsAhead ||
                needsScalarResults(P.Control) || P.Overlap.Converges ||
                any_of(P.Memory.Walks, std::mem_fn(&Walk::hasDeadStores));
  for (const Winner &Each : P.Body->Winners)
    if (const unsigned Most = Contest::mostIterations(Each);
        Most != 0 && (P.Control.MaxTrips == 0 || P.Control.MaxTrips > Most))
      P.MaxRun = Most;
  if (P.takesRounds())
    if (Verdict Refused = checkRounds(P))
      return Refused;
  chooseTails(P, Best.Widths);

  P.VectorCycles = P.Body->isIdle() ? 0 : Main.Cycles;
  // A loop that is minor or gathers its lanes must also beat what
  // cortune-neon-float would make of it.
  const bool Gathers =
      any_of(P.Body->Live, [](const Node *N) { return N->is(Op::Gather); });
  const bool FloatsOnNeon = (Gathers || (P.Compact && P.Risks.needsGuard())) &&
                            !P.Control.Cpu.pipelinesVfp() &&
                            P.Body->Recurrences.empty();
  // Scalar loads must wait for exits, and for the stores that they may overlap.
  P.ScalarCycles =
      scalarCycles(P.Control, {.Iterations = P.Overlap.pairs() != 0 || P.Finder
                                                 ? Pipelining::None
                                                 : pipeliningOf(P.loop()),
                               .FloatsOnNeon = FloatsOnNeon});
  // What scalar code leaves in a scratch array must be moved into lanes.
  for (const Walk &W : P.Memory.Walks)
    if (W.fillsScratch(P.Control, P.Lanes))
      P.ScalarCycles += static_cast<double>(W.References.size()) *
                        P.Control.Cpu.timing("from_core_lane").Issue;
  if (P.Finder)
    timeSearch(P);
  if (P.takesStrips())
    if (Verdict Refused = planStrips(P, Allowed))
      return Refused;
  if (Verdict Refused = listConditions(P))
    return Refused;
  P.TailOverlaps = mayOverlapTail(P);

  double Required = Allowed.MinSpeedup;
  if (P.Compact && !replacesScalarLoop(P))
    Required *= MinorSpeedup;
  else if (P.Risks.needsGuard() || P.Finder)
    Required *= GuardedSpeedup;
  // Short runs are left to the scalar loop, which is then not pipelined.
  const Outlook Plain{.Iterations = Pipelining::None,
                      .FloatsOnNeon = FloatsOnNeon};
  const double Fallback =
      std::max(P.ScalarCycles, scalarCycles(P.Control, Plain));
  const double Even =
      allowForEvenData(Fallback, P.loop(), P.Control.Cpu, Plain);
  if (P.ScalarCycles < Required * P.VectorCycles ||
      Even < std::sqrt(Allowed.MinSpeedup) * P.VectorCycles)
    return Gathers ? refuse(Reason::IrregularAddress,
                            "its look-ups go lane by lane, and leave too "
                            "little to gain")
                   : refuse(Reason::SmallGain,
                            "the vector loop would gain too little");

  findFewestTrips(P, Fallback, Even, (Tail.Cycles < Even ? Tail : Main).Cycles);
  if (isTooShort(P))
    return refuse(Reason::FewTrips,
                  "it runs too few iterations to repay the set-up");
  if (F.hasOptSize() && !replacesScalarLoop(P))
    return refuse(
        Reason::OptimisedForSize,
        "the scalar loop would have to stay, which -Os does not allow");
  // A few instructions are too little to save at such a loss.
  constexpr unsigned TinyLoop = 10;
  constexpr double GreatGain = 4;
  const bool IsBargain = Main.Instructions <= TinyLoop && !P.takesStrips() &&
                         P.ScalarCycles >= GreatGain * P.VectorCycles;
  if (rankOf(P.loop()) == Rank::Negligible && !replacesScalarLoop(P) &&
      !IsBargain)
    return refuse(Reason::MinorLoop,
                  "it seems too rarely reached to repay a second loop");
  // A test costs little where the scalar loop stays anyway.
  if (replacesScalarLoop(P) || P.Finder)
    return std::nullopt;
  for (Walk &W : P.Memory.Walks) {
    if (!Main.LackHints.contains(&W))
      continue;
    W.Tested = Align(W.References[0].Bytes);
    P.Conditions.emplace_back(condition::Aligned{&W});
  }
  return std::nullopt;
}

} // namespace cortune::plan
