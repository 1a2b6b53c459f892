// A table of reservations knows nothing of the order within a cycle, of the
// queue before the NEON unit or of the A9's window. This search asks the
// timeline instead. It keeps any move that does no harm, since most stalls need
// several moves to go. Once the registers have failed to suffice, it keeps
// to schedules with fewer live values. Its random numbers have a fixed seed.

#include "machine/modulo/Polish.h"

#include <random>

using namespace llvm;

namespace cortune::machine {
namespace {

/// All the moves, as a multiple of the patience.
constexpr unsigned MaxRounds = 3;

class Mover {
public:
  Mover(Schedule Plan, const Graph &Dependences, int MaxStages)
      : Plan(std::move(Plan)), Dependences(Dependences),
        Count(static_cast<int>(Dependences.size())), MaxStages(MaxStages),
        Positions(Count) {
    renumber(0, Count - 1);
  }

  /// Moves some operation to another place that its dependences allow.
  bool moveOne() {
    // The last operation is the branch.
    const unsigned Op = Random() % (Count - 1);
    const auto [Low, High] = gapsFor(Op);
    if (Low >= High)
      return false;
    const int Gap = Low + static_cast<int>(Random() % (High - Low + 1));
    Undo = {Op, Plan.Stages[Op] * (Count - 1) + Positions[Op]};
    if (Gap == Undo.second)
      return false;
    moveTo(Op, Gap);
    return true;
  }

  void undo() { moveTo(Undo.first, Undo.second); }

  void reset(const Schedule &To) {
    Plan = To;
    renumber(0, Count - 1);
  }

  int peak(Crowding &Demand) const { return Demand.peak(Plan, Positions); }

  Schedule Plan;

private:
  /// The first and last gap between the other operations, counted through all
  /// stages, that \p Op may stand in.
  std::pair<int, int> gapsFor(unsigned Op) const {
    const auto GapBefore = [&](unsigned Other, int Iterations) {
      const int Position =
          Positions[Other] - (Positions[Other] > Positions[Op] ? 1 : 0);
      return (Plan.Stages[Other] + Iterations) * (Count - 1) + Position;
    };
    int Low = 0;
    int High = MaxStages * (Count - 1) - 1;
    for (const Edge &E : Dependences.into(Op))
      if (E.From != Op)
        Low = std::max(Low, GapBefore(E.From, -E.Distance) + 1);
    for (const Edge &E : Dependences.outOf(Op))
      if (E.To != Op)
        High = std::min(High, GapBefore(E.To, E.Distance));
    return {Low, High};
  }

  void moveTo(unsigned Op, int Gap) {
    const int From = Positions[Op];
    const int To = Gap % (Count - 1);
    Plan.Stages[Op] = Gap / (Count - 1);
    Plan.Order.erase(Plan.Order.begin() + From);
    Plan.Order.insert(Plan.Order.begin() + To, Op);
    renumber(std::min(From, To), std::max(From, To));
  }

  void renumber(int First, int Last) {
    for (int Position = First; Position <= Last; ++Position)
      Positions[Plan.Order[Position]] = Position;
  }

  const Graph &Dependences;
  int Count;
  int MaxStages;
  std::vector<int> Positions;
  std::pair<unsigned, int> Undo;
  // The same input must give the same code.
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  std::minstd_rand Random;
};

} // namespace

Crowding::Crowding(const Body &Code, const Groups &Grouped)
    : Changes(Code.size()) {
  for (const auto &[Value, Ends] : zip(Grouped.Values, Code.Values)) {
    // The others keep their registers throughout.
    if (!Value.Def || Ends.isShared() ||
        (Code.Operations[Value.Def->Op].Operands[Value.Def->Operand].Slots &
         VectorSlots) == 0)
      continue;
    Bundle New{Value.Def->Op, {}, 1};
    for (const Site &Use : Value.Uses)
      New.Readers.push_back(Use.Op);
    if (!Bundles.empty() && Bundles.back().Writer == New.Writer &&
        Bundles.back().Readers == New.Readers)
      ++Bundles.back().Slots;
    else
      Bundles.push_back(std::move(New));
  }
}

int Crowding::peak(const Schedule &Plan, ArrayRef<int> Positions) {
  fill(Changes, 0);
  int Live = 0;
  for (const Bundle &Values : Bundles) {
    std::pair Last(Plan.Stages[Values.Writer], Positions[Values.Writer]);
    for (const unsigned Op : Values.Readers)
      Last = std::max(Last, {Plan.Stages[Op], Positions[Op]});
    Live += Values.Slots * (Last.first - Plan.Stages[Values.Writer]);
    Changes[Positions[Values.Writer]] += Values.Slots;
    Changes[Last.second] -= Values.Slots;
  }
  int Peak = Live;
  for (const int Change : Changes)
    Peak = std::max(Peak, Live += Change);
  return Peak;
}

double polish(Schedule &Plan, const Graph &Dependences, Timeline &Clock,
              Crowding &Demand, PolishLimits Limits,
              function_ref<bool(const Schedule &)> Fits) {
  double Best = Clock.steadyCycles(Plan);
  double Rough = Clock.roughCycles(Plan);
  Mover Walk(Plan, Dependences, Limits.MaxStages);
  int FittingPeak = Walk.peak(Demand);
  std::optional<int> MaxPeak;
  unsigned Left = Limits.Patience;
  for (unsigned Move = 0;
       Move < MaxRounds * Limits.Patience && Left > 0 && Best > Limits.Goal;
       ++Move, --Left) {
    if (!Walk.moveOne())
      continue;
    const bool IsCrowded = MaxPeak && Walk.peak(Demand) > *MaxPeak;
    const double NewRough =
        IsCrowded ? Rough + 1 : Clock.roughCycles(Walk.Plan);
    if (NewRough == Rough)
      continue;
    const double Cycles =
        NewRough < Rough ? Clock.steadyCycles(Walk.Plan) : Best;
    if (Cycles >= Best) {
      Walk.undo();
    } else if (Fits(Walk.Plan)) {
      std::tie(Best, Rough) = std::pair(Cycles, NewRough);
      Left = Limits.Patience;
      Plan = Walk.Plan;
      FittingPeak = Walk.peak(Demand);
    } else {
      MaxPeak = std::max(FittingPeak, Walk.peak(Demand) - 1);
      Walk.reset(Plan);
    }
  }
  return Best;
}

} // namespace cortune::machine
