#include "target/Resources.h"

using namespace llvm;

namespace cortune {

SmallVector<Claim, 4> claimsOf(const Core &Cpu, const Timing &Time) {
  if (!Time.isVector()) {
    SmallVector<Claim, 4> Claims;
    for (int Slot = 0; Slot < Cpu.IssueWidth; ++Slot)
      Claims.push_back({IssueSlot, divideCeilSigned(Cpu.slotsOf(Time) - Slot,
                                                    Cpu.IssueWidth)});
    if (Cpu.reorders() && Time.Pipe == Unit::Alu)
      Claims.push_back({Alu, Time.Issue});
    if (Time.isCoreMemory())
      Claims.push_back({MemoryPort, Time.Issue});
    if (Time.Pipe == Unit::Multiply)
      Claims.push_back({Multiplier, Time.Issue});
    return Claims;
  }
  if (Time.UsesDivider)
    return {{Divider, Time.Issue}, {Arithmetic, 1}};
  if (!Cpu.Neon.DualIssue)
    return {{Arithmetic, Time.Issue}, {MemoryPath, Time.Path}};
  if (Time.Pipe == Unit::Vfp)
    return {{Arithmetic, Time.Issue}, {Movement, Time.Issue}};
  return {{Time.Pipe == Unit::Neon ? Arithmetic : Movement, Time.Issue},
          {NeonStep, Time.Issue - 1}};
}

int resourceBound(const TimedCode &Code) {
  const Core &Cpu = Code.Cpu;
  std::array<int, ResourceCount> Cycles = {};
  // An instruction can share its first and its last cycle with the other pipe.
  std::array<int, ResourceCount> Shareable = {};
  for (const TimedOperation &Op : Code.Operations) {
    const Timing &Time = Op.Time;
    for (const Claim &C : claimsOf(Cpu, Time)) {
      Cycles[C.What] += C.Cycles;
      Shareable[C.What] +=
          Time.Pipe == Unit::Vfp ? C.Cycles : std::min(C.Cycles, 2);
    }
    if (Time.isVector())
      Cycles[IssueSlot] += Cpu.slotsOf(Time);
    if (Time.isVector() && Cpu.takesMemoryPort(Time))
      Cycles[MemoryPort] += Time.CoreIssue;
  }
  for (const Resource Paired : {IssueSlot, Alu})
    Cycles[Paired] = divideCeilSigned(Cycles[Paired], Cpu.IssueWidth);
  // A load can start before the stores have quite drained.
  const auto CountOf = [&](Unit Pipe) {
    return static_cast<int>(
        count_if(Code.Operations, [&](const TimedOperation &Op) {
          return Op.Time.Pipe == Pipe;
        }));
  };
  Cycles[MemoryPath] -=
      Cpu.Neon.StoreSlack *
      std::min(CountOf(Unit::NeonLoad), CountOf(Unit::NeonStore));
  const int BothPipes = Cycles[Arithmetic] + Cycles[Movement] -
                        std::min(Shareable[Arithmetic], Shareable[Movement]);
  return std::max(*max_element(Cycles), BothPipes);
}

} // namespace cortune
