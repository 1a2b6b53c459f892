#include "plan/choose/Choose.h"

#include "analysis/Loops.h"
#include "plan/choose/Cost.h"
#include "plan/choose/Widths.h"
#include "plan/emit/RunningTotals.h"
#include "support/StackBuffer.h"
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
constexpr double CyclesPerTest = 3;
constexpr double SetUpCycles = 6;
/// A small body mostly waits for its results in the tail loop. This many
/// instructions may go on wider steps before it.
constexpr unsigned StepBudget = 24;

/// True if some result of the loop can only come from the scalar code.
bool needsScalarResults(Nest &N) {
  return any_of(N.Root.getExitBlock()->phis(), [&](const PHINode &Result) {
    Value *Inside = Result.getIncomingValue(0);
    return !N.Root.isLoopInvariant(Inside) && !phiUpdatedBy(Inside, N.Root) &&
           !N.counterOf(Inside);
  });
}

Verdict checkGuardable(const Plan &P, const Limits &Allowed,
                       unsigned FewestLanes) {
  if (!Allowed.ExactFloat)
    return refuse(Reason::Denormals, "NEON would flush denormals");
  int64_t InPlace = 0;
  for (const Walk &W : P.Memory.Walks) {
    if (!W.writes() || !W.reads())
      continue;
    InPlace += W.High - W.Low;
    if (!W.writesDensely())
      return refuse(
          Reason::Denormals,
          "it updates some of an array's floats in place, which could "
          "not be undone after a denormal");
    if (FewestLanes * (W.High - W.Low) * 8 % DoubleBits != 0)
      return refuse(Reason::NoInstruction,
                    "its elements are too few to fill a register");
  }
  if (!StackBuffer::canTake(*P.loop().getHeader()->getParent(),
                            P.Lanes * InPlace))
    return refuse(Reason::Stack,
                  "what it updates in place could not be saved on the stack");
  return std::nullopt;
}

/// The iterations that vectors can take, if that is a constant; otherwise 0.
uint64_t fixedTrips(const Plan &P) {
  const auto *Fixed =
      dyn_cast<SCEVConstant>(P.Control.Repeats.lookup(&P.loop()));
  return Fixed ? Fixed->getAPInt().getZExtValue() + !P.KeepsLast : 0;
}

void chooseTails(Plan &P, ArrayRef<Width> Widths) {
  const uint64_t Trips = fixedTrips(P);
  const bool NeedsNoTail =
      Trips >= P.Lanes && Trips % P.Lanes < Widths.front().Lanes;
  P.TailLanes = NeedsNoTail ? P.Lanes : Widths.front().Lanes;
  if (P.Risks.needsGuard() || !P.loop().isInnermost())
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

double setUpCycles(const Plan &P) {
  const double Transfer = P.Control.Cpu.timing("to_core").Result;
  const auto IsKept = [&](const Reduction &Total) {
    return widestLoopSumming(Total, *P.Body, P.Control);
  };
  const int StatusReads = P.Risks.needsGuard() ? 2 : int(P.Risks.Rounds);
  return SetUpCycles + CyclesPerTest * P.Overlap.pairs() +
         Transfer * StatusReads +
         (all_of(P.Body->Reductions, IsKept) ? 0 : Transfer + SetUpCycles);
}

bool replacesScalarLoop(const Plan &P) {
  const uint64_t Trips = fixedTrips(P);
  return Trips != 0 && Trips % P.Lanes == 0 && !P.KeepsLast &&
         P.Overlap.pairs() == 0 && !P.Risks.needsGuard() && !P.Risks.Rounds &&
         P.Body->Assumed.empty() && P.Control.Preconditions.empty() &&
         P.Control.Assumed.empty() &&
         none_of(P.Body->Reductions, std::mem_fn(&Reduction::isFloatExtreme));
}

} // namespace

Verdict choose(Plan &P, const Limits &Allowed) {
  if (Verdict Refused = P.Overlap.analyse())
    return Refused;
  Candidate Best = bestCandidate(P, Allowed);
  if (Best.Refused)
    return Best.Refused;
  P.Body = std::move(Best.Body);
  P.Needed = std::move(Best.Needed);
  const Function &F = *P.loop().getHeader()->getParent();
  P.Risks = FloatRisks::of(*P.Body, F);
  P.Compact = isMinor(P.loop());
  const Width &Main = Best.Widths[Best.Best];
  const Width &Tail = Best.Widths.front();
  P.Lanes = Main.Lanes;
  P.Spills = Main.Spills;
  if (P.Risks.needsGuard())
    if (Verdict Refused = checkGuardable(P, Allowed, Tail.Lanes))
      return Refused;
  P.KeepsLast = Main.ReadsAhead || Tail.ReadsAhead ||
                needsScalarResults(P.Control) || P.Overlap.Converges;
  chooseTails(P, Best.Widths);

  P.VectorCycles = Main.Cycles;
  // A minor loop must also beat what cortune-neon-float would make of it.
  const bool FloatsOnNeon = P.Compact && P.Risks.needsGuard() &&
                            !P.Control.Cpu.pipelinesVfp() &&
                            P.Body->Recurrences.empty();
  P.ScalarCycles =
      scalarCycles(P.Control, {.Iterations = pipeliningOf(P.loop()),
                               .FloatsOnNeon = FloatsOnNeon});
  // What scalar code leaves in a scratch array must be moved into lanes.
  for (const Walk &W : P.Memory.Walks)
    if (W.fillsScratch(P.Control, P.Lanes))
      P.ScalarCycles += static_cast<double>(W.References.size()) *
                        P.Control.Cpu.timing("from_core_lane").Issue;
  double Required = Allowed.MinSpeedup;
  if (P.Compact && !replacesScalarLoop(P))
    Required *= MinorSpeedup;
  else if (P.Risks.needsGuard())
    Required *= GuardedSpeedup;
  if (P.ScalarCycles < Required * P.VectorCycles)
    return refuse(Reason::SmallGain, "the vector loop would gain too little");

  constexpr double LeastGain = 0.1;
  // Short runs are left to the scalar loop, which is then not pipelined.
  const double Fallback = std::max(
      P.ScalarCycles, scalarCycles(P.Control, {.Iterations = Pipelining::None,
                                               .FloatsOnNeon = FloatsOnNeon}));
  const double Gain = std::max(
      LeastGain, Fallback - (Tail.Cycles < Fallback ? Tail : Main).Cycles);
  P.MinTrips = alignTo(std::ceil(setUpCycles(P) / Gain), P.TailLanes);
  if (P.Control.MaxTrips != 0 && P.Control.MaxTrips < P.MinTrips + P.KeepsLast)
    return refuse(Reason::FewTrips,
                  "it runs too few iterations to repay the set-up");
  if (F.hasOptSize() && !replacesScalarLoop(P))
    return refuse(
        Reason::OptimisedForSize,
        "the scalar loop would have to stay, which -Os does not allow");
  if (rankOf(P.loop()) == Rank::Negligible && !replacesScalarLoop(P))
    return refuse(Reason::MinorLoop,
                  "it seems too rarely reached to repay a second loop");
  // A test costs little where the scalar loop stays anyway.
  for (Walk &W : P.Memory.Walks)
    if (Main.LackHints.contains(&W) && !replacesScalarLoop(P))
      W.Tested = Align(W.References[0].Bytes);
  return std::nullopt;
}

} // namespace cortune::plan
