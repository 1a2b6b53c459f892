// cortune-schedule: puts each block in the order that stalls least.
//
//   ldr r2, [r0]          ldr r2, [r0]
//   add r2, r2, #1   ->   ldr r3, [r1]
//   ldr r3, [r1]          add r2, r2, #1
//
// It takes the place of LLVM's scheduler after register allocation, whose
// tables know neither which instructions these cores issue together nor the
// queue before the NEON unit. It runs after if-conversion, when the
// instructions are final, and changes no register.

#include "machine/common/Arrangement.h"
#include "machine/common/MachinePass.h"
#include "machine/common/Region.h"

using namespace llvm;

namespace cortune::machine {
namespace {

constexpr Parameter MaxRegion{"max-region", 128, 2, 1024,
                              "Most instructions that are ordered at a time"};

/// Returns the cycles saved.
int schedule(const Target &T, Region &Part, BatchAAResults &Aliases) {
  const InPlace Best = InPlace::of(T, Part.body(Aliases));
  if (is_sorted(Best.Plan.Order) || !Part.reorder(Best.Plan.Order))
    return 0;
  return Best.OldCycles - Best.Cycles;
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  if (T.wantsShortEncodings())
    return false;
  BatchAAResults Aliases(Pass.get<AAResultsWrapperPass>().getAAResults());
  for (MachineBasicBlock &Block : Pass.function()) {
    int Saved = 0;
    changeRegions(T, Block, Pass[MaxRegion],
                  [&](Region &Part) { Saved += schedule(T, Part, Aliases); });
    if (Saved > 0)
      Pass.applied(Block, "Scheduled",
                   "block reordered: " + Twine(Saved) + " cycles fewer");
    else if (!Block.empty())
      Pass.declined(Block, Reason::AlreadyBest,
                    "block kept: no order was found that is faster");
  }
  return true;
}

const PassInfo Info("cortune-schedule",
                    "Orders each block for the core's latencies and dual issue",
                    {&MaxRegion});
const Registration<Info, run, AAResultsWrapperPass> Registered;

} // namespace
} // namespace cortune::machine
