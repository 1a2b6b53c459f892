#include "machine/common/Arrangement.h"

#include "target/ListSchedule.h"

using namespace llvm;

namespace cortune::machine {

std::optional<Arrangement> Arrangement::of(const Target &T, const Body &Code,
                                           Supply Offered) {
  const std::optional<Groups> Grouped = Groups::of(Code, T.Regs);
  // A region of copies alone leaves no operation.
  if (!Grouped || Code.size() == 0)
    return std::nullopt;
  const TimedCode Timed = timed(T, Code, Graph(Code, *Grouped, {}));
  for (unsigned Reach = Code.size();; Reach /= 2) {
    Schedule Plan = listSchedule(Timed, Reach);
    if (auto Places = Allocation::find(Code, *Grouped, Plan, 1, Offered)) {
      const int Cycles = Timeline(Timed).cyclesFor(Plan, 1);
      Arrangement Result{std::move(Plan), std::move(*Places), Cycles, {}};
      for (const unsigned Index : Result.Plan.Order)
        appendInstances(Result.Instances,
                        Result.Places.instanceOf(Code.Operations[Index],
                                                 *Grouped, T.Regs, 0));
      return Result;
    }
    if (Reach == 0)
      return std::nullopt;
  }
}

InPlace InPlace::of(const Target &T, Body Code) {
  Code.pinRegisters();
  const TimedCode Timed =
      timed(T, Code, Graph(Code, *Groups::of(Code, T.Regs), {}));
  Timeline Clock(Timed);
  InPlace Result{listSchedule(Timed, Code.size()), 0, 0, 0};
  Result.Cycles = Clock.cyclesFor(Result.Plan, 1);
  Result.OldCycles = Clock.cyclesFor(Schedule::asGiven(Code.size()), 1);
  if (Result.Cycles > Result.OldCycles) {
    Result.Plan = Schedule::asGiven(Code.size());
    Result.Cycles = Result.OldCycles;
  }
  if (Code.IsLoop)
    Result.Interval = Clock.steadyCycles(Result.Plan);
  return Result;
}

} // namespace cortune::machine
