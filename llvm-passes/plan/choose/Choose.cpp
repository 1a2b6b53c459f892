#include "plan/choose/Choose.h"

#include "analysis/Loops.h"
#include "plan/choose/Cost.h"
#include "plan/choose/Trips.h"
#include "plan/choose/Widths.h"
#include "plan/emit/neon/Winners.h"
#include "plan/ir/Blame.h"
#include "plan/ir/Verify.h"
#include "plan/transform/Strips.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <cmath>

using namespace llvm;

namespace cortune::plan {
namespace {

/// A guard takes some fifty instructions, and must earn them.
constexpr double GuardedSpeedup = 1.3;
constexpr double MinorSpeedup = 2;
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
      return refuse(Reason::Overlap,
                    "it stores to what it has yet to read" + at(Pair));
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

void requireAligned(Plan &P, const Width &Main) {
  for (Walk &W : P.Memory.Walks) {
    if (!Main.LackHints.contains(&W))
      continue;
    W.Tested = Align(W.References[0].Bytes);
    P.Conditions.emplace_back(condition::Aligned{&W});
  }
}

/// True if the histories can be found anew from iterations that have passed.
bool canStepBack(const Plan &P) {
  const auto MayFault = [](const Node *N) {
    return N->is(Op::Gather) || (N->From && !N->From->Witnesses.empty());
  };
  return P.Body->Histories.size() <= P.Lanes && !P.Risks.needsGuard() &&
         !P.Risks.Rounds && none_of(P.Body->Live, MayFault);
}

/// How far the iterations of the scalar loop overlap.
Pipelining scalarPipelining(const Plan &P) {
  // Loads must wait for exits, and for the stores that they may overlap.
  if (P.Overlap.pairs() != 0 || P.Finder)
    return Pipelining::None;
  // The VFP also waits for stores beside what it loads, and what it carries
  // into the next iteration keeps one register.
  if (any_of(P.Body->Live, std::mem_fn(&Node::isFloatOperation)) &&
      (!P.Body->Histories.empty() ||
       any_of(P.Memory.Walks, std::mem_fn(&Walk::overwritesInput))))
    return std::min(pipeliningOf(P.loop()), Pipelining::Hindered);
  return pipeliningOf(P.loop());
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

} // namespace

Verdict choose(Plan &P, const Limits &Allowed) {
  if (Verdict Refused = P.Overlap.analyse())
    return Refused;
  if (P.Control.has(Departure::Kind::Searched))
    if (Verdict Refused = chooseSearch(P, Allowed))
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
  const auto Gather =
      find_if(P.Body->Live, [](const Node *N) { return N->is(Op::Gather); });
  const bool Gathers = Gather != P.Body->Live.end();
  const DebugLoc LookUp = Gathers ? (*Gather)->Location : DebugLoc();
  const bool FloatsOnNeon = (Gathers || (P.Compact && P.Risks.needsGuard())) &&
                            !P.Control.Cpu.pipelinesVfp() &&
                            P.Body->Recurrences.empty();
  P.ScalarCycles = scalarCycles(P.Control, {.Iterations = scalarPipelining(P),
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
  // Where the scalar loop takes its quickest way, there is nothing to commit.
  // Rounds then wait for their pages instead.
  const double Quickest =
      P.VectorCycles -
      (P.takesRounds() ? 0 : commitCycles(*P.Body, P.Control.Cpu));
  if (P.ScalarCycles < Required * P.VectorCycles ||
      Even < std::sqrt(Allowed.MinSpeedup * P.VectorCycles * Quickest))
    return Gathers ? refuse(Reason::IrregularAddress,
                            "its look-ups go lane by lane, and leave too "
                            "little to gain" +
                                at(LookUp))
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
  if (!replacesScalarLoop(P) && !P.Finder)
    requireAligned(P, Main);
  verifyIfAsked(P);
  return std::nullopt;
}

} // namespace cortune::plan
