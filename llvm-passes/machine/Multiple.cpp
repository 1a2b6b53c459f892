// cortune-multiple: gives runs of adjacent words rising registers.
//
//   ldr r3, [r0]            ldr r1, [r0]
//   ldr r1, [r0, #4]   ->   ldr r2, [r0, #4]    (ldm r0, {r1, r2, r3})
//   ldr r2, [r0, #8]        ldr r3, [r0, #8]
//
// LLVM's load/store optimiser, which follows, merges such a run only if the
// allocator happened to leave it so. This pass schedules the run as the one
// instruction that it will be, chooses the block's registers around it, and
// keeps the result unless it is slower.

#include "machine/common/Arrangement.h"
#include "machine/common/MachinePass.h"
#include "machine/common/Region.h"
#include "machine/common/Runs.h"
#include "llvm/CodeGen/MachineBlockFrequencyInfo.h"

using namespace llvm;

namespace cortune::machine {
namespace {

constexpr Parameter MaxRegion{"max-region", 64, 2, 1024,
                              "Most instructions that are renamed at a time"};
constexpr Parameter MaxLength{"max-length", 8, 3, 12,
                              "Most registers in one ldm or stm"};

/// Instructions saved that are worth a cycle, in fetches and cache misses.
constexpr double InstructionsPerCycle = 4;

class Merger {
public:
  Merger(const Context &Pass, Region &Part, Body Given, double Frequency)
      : Pass(Pass), T(Pass.target()), Part(Part), Code(std::move(Given)),
        Offered(Supply::of(T)), Frequency(Frequency) {}

  bool run() {
    const SmallVector<Run> Runs = findRuns(T, Code, Pass[MaxLength]);
    if (Runs.empty())
      return false;
    Cycles = InPlace::of(T, Code).Cycles;
    for (const Run &Members : Runs)
      mergeOrHalve(Members);
    if (Merged == 0 || !Part.replace(Best)) {
      Pass.declined(Part.block(), Reason::AlreadyBest,
                    "adjacent words stay single: merged, they would be slower, "
                    "lack registers or cross another access");
      return false;
    }
    Pass.applied(Part.block(), "Merged",
                 Twine(Merged) +
                     " words get rising registers, for ldm and stm");
    return true;
  }

private:
  void mergeOrHalve(ArrayRef<unsigned> Members) {
    if (Members.size() < MinRunLength || merge(Run(Members)))
      return;
    const size_t Half = std::max<size_t>(Members.size() / 2, MinRunLength);
    if (Half == Members.size())
      return;
    mergeOrHalve(Members.take_front(Half));
    mergeOrHalve(Members.drop_front(Half));
  }

  bool merge(const Run &Members) {
    std::optional<Body> Fewer = withRun(T, Code, Members, Part.operations());
    if (!Fewer)
      return false;
    std::optional<Arrangement> New =
        Arrangement::of(T, *Fewer, Offered.withoutCostly());
    if (!New)
      New = Arrangement::of(T, *Fewer, Offered);
    if (!New)
      return false;
    const double Cost =
        New->Cycles + Offered.priceOf(New->Places.used()) / Frequency;
    if (Cost >
        Cycles + static_cast<double>(Members.size() - 1) / InstructionsPerCycle)
      return false;
    Cycles = Cost;
    Best = std::move(New->Instances);
    // Moving a body leaves its operations where they are.
    Code = std::move(*Fewer);
    Merged += Members.size();
    // This keeps cortune-rename off the block. The mark goes when they merge.
    for (const unsigned Id : Members)
      markAsScheduled(*Part.operations()[Id].MI);
    return true;
  }

  const Context &Pass;
  const Target &T;
  Region &Part;
  Body Code;
  Supply Offered;
  /// The region's runs in each call of its function.
  double Frequency;
  double Cycles = 0;
  std::vector<Instance> Best;
  unsigned Merged = 0;
};

bool run(Context &Pass) {
  const Target &T = Pass.target();
  if (T.wantsShortEncodings())
    return false;
  BatchAAResults Aliases(Pass.get<AAResultsWrapperPass>().getAAResults());
  const auto &Frequencies =
      Pass.get<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF) {
    if (!mayHaveRun(T, Block))
      continue;
    const double Frequency =
        Frequencies.getBlockFreqRelativeToEntryBlock(&Block);
    changeRegions(T, Block, Pass[MaxRegion], [&](Region &Part) {
      Changed |= Merger(Pass, Part, Part.body(Aliases), Frequency).run();
    });
  }
  return Changed;
}

const PassInfo Info("cortune-multiple",
                    "Gives adjacent loads and stores registers for ldm and stm",
                    {&MaxRegion, &MaxLength});
const Registration<Info, run, AAResultsWrapperPass,
                   MachineBlockFrequencyInfoWrapperPass>
    Registered;

} // namespace
} // namespace cortune::machine
