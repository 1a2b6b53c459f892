#include "plan/ir/Plan.h"

#include "plan/choose/Cost.h"
#include "plan/emit/RunningTotals.h"
#include "plan/choose/Trials.h"
#include "analysis/Loops.h"
#include "support/StackBuffer.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <cmath>

using namespace llvm;

namespace cortune::plan {
namespace {

/// Bounds compile time and the depth of recursion.
constexpr unsigned MaxInstructions = 2000;
/// A guard takes some fifty instructions, and must earn them.
constexpr double GuardedSpeedup = 1.3;
constexpr double MinorSpeedup = 2;
/// A test of two addresses, and the other set-up of a vector loop.
constexpr double CyclesPerTest = 3;
constexpr double SetUpCycles = 6;
/// A small body mostly waits for its results in the tail loop. This many
/// instructions may go on wider steps before it.
constexpr unsigned StepBudget = 24;

/// Asking for vectors leaves the method open; anything else is for LLVM.
bool hasPragma(const Loop *L) {
  return (hasVectorizeTransformation(L) & TM_Disable) ||
         hasUnrollTransformation(L) == TM_ForcedByUser ||
         getOptionalElementCountLoopAttribute(L) ||
         getOptionalIntLoopAttribute(L, "llvm.loop.interleave.count");
}

/// Lanes across an outer loop pay only if its inner loops read side by side.
bool strays(const Walk &W) {
  return !W.InnerSteps.empty() &&
         (!W.stride() ||
          std::abs(*W.stride()) > MaxStructure * W.References[0].Bytes);
}

/// True if some result of the loop can only come from the scalar code.
bool needsScalarResults(Nest &N) {
  return any_of(N.Root.getExitBlock()->phis(), [&](const PHINode &Result) {
    Value *Inside = Result.getIncomingValue(0);
    return !N.Root.isLoopInvariant(Inside) && !phiUpdatedBy(Inside, N.Root) &&
           !N.counterOf(Inside);
  });
}

Error checkGuardable(const Plan &P, const Limits &Allowed,
                     unsigned FewestLanes) {
  if (!Allowed.ExactFloat)
    return refuse("NEON would flush denormals");
  int64_t InPlace = 0;
  for (const Walk &W : P.Memory.Walks) {
    if (!W.writes() || !W.reads())
      continue;
    InPlace += W.High - W.Low;
    if (!W.writesDensely())
      return refuse(
          "it updates some of an array's floats in place, which could "
          "not be undone after a denormal");
    if (FewestLanes * (W.High - W.Low) * 8 % DoubleBits != 0)
      return refuse("its elements are too few to fill a register");
  }
  if (!StackBuffer::canTake(*P.loop().getHeader()->getParent(), P.Lanes * InPlace))
    return refuse("what it updates in place could not be saved on the stack");
  return Error::success();
}

/// The iterations that vectors can take, if that is a constant; otherwise 0.
uint64_t fixedTrips(const Plan &P) {
  const auto *Fixed = dyn_cast<SCEVConstant>(P.Control.Repeats.lookup(&P.loop()));
  return Fixed ? Fixed->getAPInt().getZExtValue() + !P.KeepsLast : 0;
}

void chooseTails(Plan &P, ArrayRef<Trial> Trials) {
  const uint64_t Trips = fixedTrips(P);
  const bool NeedsNoTail =
      Trips >= P.Lanes && Trips % P.Lanes < Trials.front().Lanes;
  P.TailLanes = NeedsNoTail ? P.Lanes : Trials.front().Lanes;
  if (P.Risks.needsGuard() || !P.loop().isInnermost())
    return;
  unsigned Spent = 0;
  for (const Trial &Step : reverse(Trials)) {
    if (Step.Lanes >= P.Lanes || Step.Lanes <= P.TailLanes ||
        (Trips != 0 && (Trips & Step.Lanes) == 0))
      continue;
    Spent += Step.Instructions;
    if (Spent <= StepBudget)
      P.Steps.push_back(Step.Lanes);
  }
}

double setUpCycles(const Plan &P) {
  const double Transfer = P.Control.Cpu.number("classes.to_core.result");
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

Error Plan::analyse() {
  size_t Size = 0;
  for (const BasicBlock *Block : N.Root.blocks())
    Size += Block->size();
  if (Size > MaxInstructions)
    return refuse("it has more than " + Twine(MaxInstructions) +
                  " instructions");
  if (any_of(N.Root.getLoopsInPreorder(), hasPragma))
    return refuse("a pragma decides about it");
  if (Error Refusal = N.analyse())
    return Refusal;
  if (Error Refusal = Memory.analyse(N))
    return Refusal;
  if (any_of(Memory.Walks, strays))
    return refuse("the inner loop suits vectors better");
  const auto GoesByLanes = [](const Walk &W) { return !W.stride(); };
  if (isMinor(N.Root) && any_of(Memory.Walks, GoesByLanes))
    return refuse("it is too small a part of its function to go lane by lane");
  return Error::success();
}

Error Plan::choose(const Limits &Allowed) {
  if (Error Refusal = Overlap.analyse())
    return Refusal;
  Expected<Candidate> Best = bestCandidate(*this, Allowed);
  if (!Best)
    return Best.takeError();
  K = std::move(Best->K);
  Needed = std::move(Best->Needed);
  const Function &F = *N.Root.getHeader()->getParent();
  Risks = FloatRisks::of(*K, F);
  Compact = isMinor(N.Root);
  const Trial &Main = Best->Trials[Best->Best];
  const Trial &Tail = Best->Trials.front();
  Lanes = Main.Lanes;
  Spills = Main.Spills;
  if (Risks.needsGuard())
    if (Error Refusal = checkGuardable(*this, Allowed, Tail.Lanes))
      return Refusal;
  KeepsLast = Main.ReadsAhead || Tail.ReadsAhead || needsScalarResults(N) ||
              Overlap.Converges;
  chooseTails(*this, Best->Trials);

  VectorCycles = Main.Cycles;
  // A minor loop must also beat what cortune-neon-float would make of it.
  ScalarCycles =
      scalarCycles(N, Compact && Risks.needsGuard() && hasSlowVfp(N.Cpu) &&
                          K->Recurrences.empty());
  // What scalar code leaves in a scratch array must be moved into lanes.
  for (const Walk &W : Memory.Walks)
    if (W.fillsScratch(N, Lanes))
      ScalarCycles += static_cast<double>(W.References.size()) *
                      N.Cpu.number("classes.from_core_lane.issue");
  double Required = Allowed.MinSpeedup;
  if (Compact && !replacesScalarLoop(*this))
    Required *= MinorSpeedup;
  else if (Risks.needsGuard())
    Required *= GuardedSpeedup;
  if (ScalarCycles < Required * VectorCycles)
    return refuse("the vector loop would gain too little");

  constexpr double LeastGain = 0.1;
  const double Gain = std::max(
      LeastGain,
      ScalarCycles - (Tail.Cycles < ScalarCycles ? Tail : Main).Cycles);
  MinTrips = alignTo(std::ceil(setUpCycles(*this) / Gain), TailLanes);
  if (N.MaxTrips != 0 && N.MaxTrips < MinTrips + KeepsLast)
    return refuse("it runs too few iterations to repay the set-up");
  if (F.hasOptSize() && !replacesScalarLoop(*this))
    return refuse(
        "the scalar loop would have to stay, which -Os does not allow");
  if (rankOf(N.Root) == Rank::Negligible && !replacesScalarLoop(*this))
    return refuse("it seems too rarely reached to repay a second loop");
  // A test costs little where the scalar loop stays anyway.
  for (Walk &W : Memory.Walks)
    if (Main.LackHints.contains(&W) && !replacesScalarLoop(*this))
      W.Tested = Align(W.References[0].Bytes);
  return Error::success();
}

} // namespace cortune::plan
