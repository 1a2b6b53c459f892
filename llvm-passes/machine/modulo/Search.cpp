// Tries the designs from the smallest to the largest: one stage with fresh
// registers, several stages, then several stages with a kernel that is unrolled
// to rename its long-lived values. A larger one must earn its size.

#include "machine/modulo/Search.h"

#include "machine/common/Arrangement.h"
#include "machine/modulo/Polish.h"
#include "machine/modulo/Swing.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// What each further copy of the body must save, as a share of the cycles.
constexpr double GainPerCopy = 0.025;
constexpr double CallsPerLongRun = 2;
/// Intervals tried for one design, each an eighth or so above the last.
constexpr int MaxIntervals = 6;
constexpr int IntervalSteps = 8;

/// The size of the pipelined loop, in copies of its body. Each pass of the
/// prologue and the kernel has an epilogue, save the prologue's last.
double copiesOfBody(int Stages, int Period) {
  const double Ramp = (Stages - 1) / 2.0;
  return Period + Ramp * (1 + Period + std::max(Stages - 2, 0) / 2.0);
}

class Searcher {
public:
  Searcher(const Target &T, const Body &Code, const Groups &Grouped,
           SearchLimits Limits)
      : T(T), Code(Code), Grouped(Grouped), Limits(Limits),

        Everything(Supply::of(T, Code.Operations.back().MI->getParent())),
        Offered(Everything.withoutCostly()) {}

  SearchResult run(const Body &Original) {
    measureOriginal(Original);
    Result.ResourceBound = resourceBound(T.Cpu, Code);
    Result.RecurrenceBound = recurrenceBound();
    Goal = std::max(
        {Result.ResourceBound, Result.RecurrenceBound, Limits.MinInterval});
    tryDesigns();
    if (Result.LackedRegisters && Everything.Costly != 0) {
      Result.LackedRegisters = false;
      Offered = Everything;
      tryDesigns();
    }
    return std::move(Result);
  }

private:
  void tryDesigns() {
    if (mayWin(Goal, 1, 1))
      tryOneStage();
    for (int Period = 1; Period <= Limits.MaxPeriod; ++Period)
      for (int Stages = 2; Stages <= Limits.MaxStages; ++Stages)
        for (int Lead = 0; Lead < leadsFor(Stages); ++Lead)
          if (Period <= Stages && fitsInSize(Stages, Period))
            tryStages(Stages, {Period, Lead});
  }

  /// Calls that skip the loop, or leave it soon, pay for saved registers too.
  double priceOf(SlotMask Used) const {
    return CallsPerLongRun * Everything.priceOf(Used);
  }

  int leadsFor(int Stages) const {
    return testMayLead(Code, Grouped) ? Stages : 1;
  }

  /// What cortune-schedule would make of the loop.
  void measureOriginal(const Body &Original) {
    const InPlace Old = InPlace::of(T, Original);
    SlotMask Written = 0;
    for (const Operation &Op : Original.Operations)
      for (const Operand &Side : Op.Operands)
        Written |= Side.IsDef ? Side.Slots : 0;
    Result.OldInterval = Old.Interval;
    Ramp = std::max(0.0, Old.Cycles - Old.Interval);
    BestScore = Limits.MinInterval > 0
                    ? std::numeric_limits<double>::max()
                    : Old.Interval * Limits.Trips + Ramp + priceOf(Written);
  }

  int recurrenceBound() const {
    constexpr int Plenty = 16;
    const int Limit = static_cast<int>(Result.OldInterval) + 1;
    int Bound = Limit;
    for (int Lead = 0; Lead < leadsFor(Limits.MaxStages); ++Lead)
      Bound =
          shortestInterval(Graph(Code, Grouped, {Plenty, Lead}), Plenty, Bound)
              .value_or(Bound);
    return Bound;
  }

  bool fitsInSize(int Stages, int Period) const {
    return (copiesOfBody(Stages, Period) - 1) * Code.size() <= Limits.MaxGrowth;
  }

  static double scoreOf(double Cycles, int Stages, int Period) {
    return Cycles * (1 + GainPerCopy * (copiesOfBody(Stages, Period) - 1));
  }

  bool mayWin(double Interval, int Stages, int Period) const {
    return scoreOf(Interval * Limits.Trips + Ramp, Stages, Period) < BestScore;
  }

  std::optional<Allocation> allocate(const Schedule &Plan, int Period) {
    std::optional<Allocation> Places =
        Allocation::find(Code, Grouped, Plan, Period, Offered);
    Result.LackedRegisters |= !Places;
    return Places;
  }

  void tryOneStage() {
    if (std::optional<Arrangement> New = Arrangement::of(T, Code, Offered))
      consider(std::move(New->Plan), std::move(New->Places),
               Graph(Code, Grouped, {}), 1);
    else
      Result.LackedRegisters = true;
  }

  void tryStages(int Stages, Sharing Shared) {
    if (!mayWin(Goal, Stages, Shared.Period))
      return;
    const Graph Dependences(Code, Grouped, Shared);
    const int Limit = std::max(static_cast<int>(Result.OldInterval), Goal);
    const std::optional<int> Shortest =
        shortestInterval(Dependences, Stages, Limit);
    if (!Shortest)
      return;
    int Interval = std::max(*Shortest, Goal);
    for (int Try = 0;
         Try < MaxIntervals && mayWin(Interval, Stages, Shared.Period); ++Try) {
      Schedule Plan = swingSchedule(T.Cpu, Code, Dependences, Interval, Stages);
      // A design with fewer stages has had its turn.
      if (Stages > 2 && Plan.stageCount() < Stages)
        return;
      if (auto Places = allocate(Plan, Shared.Period))
        return consider(std::move(Plan), std::move(*Places), Dependences,
                        Stages);
      Interval += divideCeilSigned(Interval, IntervalSteps);
    }
  }

  void consider(Schedule Plan, Allocation Places, const Graph &Dependences,
                int Stages) {
    Timeline Clock(T, Code, Dependences);
    const int Period = Places.period();
    const auto Fits = [&](const Schedule &Better) {
      std::optional<Allocation> New = allocate(Better, Period);
      if (New)
        Places = std::move(*New);
      return New.has_value();
    };
    const double Interval = polish(
        Plan, Dependences, Clock,
        {static_cast<double>(Goal), Stages, Limits.Effort * Code.size()}, Fits);
    const double Cycles =
        Clock.cyclesFor(Plan, Limits.Trips) + priceOf(Places.used());
    const double Score = scoreOf(Cycles, Plan.stageCount(), Period);
    if (Score >= BestScore)
      return;
    BestScore = Score;
    Result.Best = {std::move(Plan), std::move(Places), Interval, Cycles};
  }

  const Target &T;
  const Body &Code;
  const Groups &Grouped;
  SearchLimits Limits;
  Supply Everything;
  Supply Offered;
  SearchResult Result;
  /// No schedule has a shorter interval.
  int Goal = 0;
  /// Cycles that a run takes beyond its intervals.
  double Ramp = 0;
  double BestScore = 0;
};

} // namespace

SearchResult searchPipelines(const Target &T, const Body &Original,
                             const Body &Code, SearchLimits Limits) {
  std::optional<Groups> Grouped = Groups::of(Code, T.Regs);
  if (!Grouped)
    return {};
  SearchResult Result = Searcher(T, Code, *Grouped, Limits).run(Original);
  Result.Grouped = std::move(*Grouped);
  return Result;
}

} // namespace cortune::machine
