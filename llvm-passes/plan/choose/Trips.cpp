#include "plan/choose/Trips.h"

#include "analysis/Loops.h"
#include "plan/emit/RunningTotals.h"
#include "plan/transform/Front.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"

#include <cmath>

using namespace llvm;

namespace cortune::plan {
namespace {

/// A test of two addresses, and the other set-up of a vector loop.
constexpr double CyclesPerTest = 5;
constexpr double SetUpCycles = 6;
/// Saving the registers of a function for its long runs alone.
constexpr double FrameCycles = 10;
/// Finding the length of a strip, and waiting for its last result.
constexpr double StripCycles = 24;
/// Finding the room of a round, and the values to go on with.
constexpr double RoundCycles = 40;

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

} // namespace

uint64_t fixedTrips(const Plan &P) {
  const auto *Fixed =
      dyn_cast<SCEVConstant>(P.Control.Repeats.lookup(&P.loop()));
  if (!Fixed || P.takesRounds() || Fixed->isZero())
    return 0;
  return Fixed->getAPInt().getZExtValue() + !P.Control.leavesEarly() -
         P.KeepsLast;
}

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
         (P.takesStrips() && P.loop().isOutermost() ? FrameCycles : 0) +
         P.Control.Cpu.timing("fpscr_to_core").Result * StatusReads +
         Transfer * int(Waits) +
         (all_of(P.Body->Reductions, IsKept) ? 0 : Transfer + SetUpCycles);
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

} // namespace cortune::plan
