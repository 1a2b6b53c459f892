#include "target/Estimate.h"

#include "target/ListSchedule.h"
#include "target/Pressure.h"
#include "target/Resources.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

#include <cmath>

using namespace llvm;

namespace cortune {
namespace {

/// Of 32: register tuples and the scheduler need some slack.
constexpr double DoubleRegisters = 29;
/// A store and a load of the register, which may have to wait for the store.
constexpr double CyclesPerSpill = 5;
/// A branch on data goes the unexpected way about this often.
constexpr double MispredictedShare = 0.15;
/// How often a block that not every iteration reaches is taken to run.
constexpr double ConditionalShare = 0.5;
/// How far the scheduler may look ahead before registers would run out.
constexpr unsigned Reach = 24;

/// The fewest cycles an iteration that its dependences allow.
double recurrenceBound(const TimedCode &Code) {
  constexpr int Passes = 8;
  std::vector<std::array<int, Passes>> Starts(Code.size());
  double Bound = 0;
  for (const int Pass : seq(Passes))
    for (const unsigned Op : seq(Code.size()))
      for (const Edge &E : Code.Operations[Op].Inputs)
        if (E.Distance <= Pass)
          Starts[Op][Pass] = std::max(
              Starts[Op][Pass], Starts[E.From][Pass - E.Distance] + E.Latency);
  for (const auto &Each : Starts)
    Bound = std::max(Bound, (Each[Passes - 1] - Each[Passes / 2 - 1]) /
                                (Passes / 2.0));
  return Bound;
}

/// Of the stalls in a plain schedule, those that stay.
double exposedShare(Pipelining Iterations) {
  constexpr double Shares[] = {1, 0.6, 0.15};
  return Shares[static_cast<size_t>(Iterations)];
}

/// True for a few instructions that the code generator makes conditional, in
/// place of the branch around them.
bool isPredicated(const BasicBlock &Block) {
  constexpr size_t MostInstructions = 4;
  const BasicBlock *Fork = Block.getSinglePredecessor();
  return Fork && succ_size(Fork) == 2 && Block.size() <= MostInstructions &&
         is_contained(successors(Fork), Block.getSingleSuccessor()) &&
         none_of(Block, IsaPred<CallBase, FPMathOperator>);
}

/// The fewest cycles from the header of the innermost loop \p L to the end of
/// \p Block, with no branch mispredicted.
double quickestWay(BasicBlock &Block, const Loop &L, const Core &Cpu,
                   Outlook Later, DenseMap<BasicBlock *, double> &Known) {
  if (const auto [Found, IsNew] = Known.try_emplace(&Block, INFINITY); !IsNew)
    return Found->second;
  if (&Block == L.getHeader())
    return Known[&Block] = estimate(Block, Cpu, Later).Cycles;
  double Before = INFINITY;
  // No way leads past conditional instructions.
  for (BasicBlock *From : predecessors(&Block))
    if (L.contains(From) && none_of(successors(From), [&](BasicBlock *Next) {
          return Next != &Block && L.contains(Next) && isPredicated(*Next);
        }))
      Before = std::min(Before, quickestWay(*From, L, Cpu, Later, Known));
  Later.Preloads = 0;
  return Known[&Block] = Before + estimate(Block, Cpu, Later).Cycles;
}

} // namespace

Estimate estimate(BasicBlock &Block, const Core &Cpu, const Outlook &Later) {
  const TimedCode Code = selectOperations(Block, Cpu, Later);
  if (Code.Operations.empty())
    return {};
  const Schedule Order = listSchedule(Code, Reach);
  Timeline Clock(Code);
  const bool Repeats = is_contained(successors(&Block), &Block);
  double Cycles =
      Repeats ? Clock.steadyCycles(Order) : Clock.cyclesFor(Order, 1);
  if (Repeats && Later.Iterations != Pipelining::None) {
    const double Bound =
        std::max<double>(resourceBound(Code), recurrenceBound(Code));
    Cycles = std::min(Cycles, Bound + exposedShare(Later.Iterations) *
                                          (Cycles - Bound));
  }
  const double Excess = std::max(0.0, pressureIn(Block) - DoubleRegisters);
  return {Cycles + Excess * CyclesPerSpill, Code.size(), unsigned(Excess)};
}

Estimate estimateIn(const Loop &Scope, BasicBlock &Block, const Core &Cpu,
                    const Outlook &Later) {
  Estimate Cost = estimate(Block, Cpu, Later);
  if (any_of(successors(&Block),
             [](const BasicBlock *Next) { return isPredicated(*Next); }))
    Cost.Cycles = std::max(Cost.Cycles - 1, 1.0);
  else if (succ_size(&Block) > 1 && !Scope.isLoopLatch(&Block) &&
           !(succ_size(&Block) == 2 && Scope.isLoopExiting(&Block)))
    Cost.Cycles += MispredictedShare * Cpu.BranchPenalty;
  return Cost;
}

double allowForEvenData(double Cycles, const Loop &L, const Core &Cpu,
                        const Outlook &Later) {
  constexpr unsigned MostBlocks = 64;
  if (!L.isInnermost() || !L.getLoopLatch() || L.getNumBlocks() == 1 ||
      L.getNumBlocks() > MostBlocks)
    return Cycles;
  DenseMap<BasicBlock *, double> Known;
  return std::sqrt(Cycles * std::min(Cycles, quickestWay(*L.getLoopLatch(), L,
                                                         Cpu, Later, Known)));
}

Estimate estimate(const Loop &L, const DominatorTree &Tree, const Core &Cpu,
                  Outlook Later) {
  Estimate Total;
  for (BasicBlock *Block : L.blocks()) {
    Total.add(estimateIn(L, *Block, Cpu, Later),
              Tree.dominates(Block, L.getLoopLatch()) ? 1 : ConditionalShare);
    Later.Preloads = 0;
  }
  return Total;
}

} // namespace cortune
