// cortune-rename: chooses the order and the registers of a block together.
//
//   ldr r2, [r0]            ldr r2, [r0]
//   str r2, [r1]       ->   ldr r3, [r0, #4]
//   ldr r2, [r0, #4]        str r2, [r1]
//   str r2, [r1, #4]        str r3, [r1, #4]
//
// The allocator uses a register again as soon as it can, which ties a later
// scheduler's hands, and copies the parts of tuples. This pass orders the
// values that live within a block as if each had a register of its own, drops
// the copies, and keeps the result if the free registers suffice and it is
// faster.

#include "machine/common/Arrangement.h"
#include "machine/common/MachinePass.h"
#include "machine/common/Region.h"
#include "llvm/CodeGen/MachineBlockFrequencyInfo.h"

using namespace llvm;

namespace cortune::machine {
namespace {

constexpr Parameter MaxRegion{"max-region", 128, 2, 1024,
                              "Most instructions that are renamed at a time"};

/// Shorter regions gain too little for their share of the compile time.
constexpr unsigned MinRegion = 4;

/// Runs in each call of its function from which a block earns back the saving
/// of a register.
constexpr double Often = 4;

/// Returns the cycles saved.
int rename(const Context &Pass, Region &Part, BatchAAResults &Aliases,
           const Supply &Everything, double Frequency) {
  const Supply Offered =
      Frequency < Often ? Everything.withoutCostly() : Everything;
  if (Part.operations().size() < MinRegion)
    return 0;
  const Target &T = Pass.target();
  Body Code = Part.body(Aliases);
  // cortune-schedule, which could do without new registers, knows no addresses.
  const int Before = InPlace::of(T, Code).OldCycles;
  Code.removeCopies(T.Regs);
  const std::optional<Arrangement> New = Arrangement::of(T, Code, Offered);
  if (!New || (Before - New->Cycles) * Frequency <=
                  Offered.priceOf(New->Places.used())) {
    Pass.declined(Part.block(), Reason::AlreadyBest,
                  New ? "registers kept: others would be no faster"
                      : "registers kept: too few are free");
    return 0;
  }
  return Part.replace(New->Instances) ? Before - New->Cycles : 0;
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  if (T.wantsShortEncodings())
    return false;
  BatchAAResults Aliases(Pass.get<AAResultsWrapperPass>().getAAResults());
  const auto &Frequencies =
      Pass.get<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
  const Supply Everything = Supply::of(T);
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF) {
    const double Frequency =
        Frequencies.getBlockFreqRelativeToEntryBlock(&Block);
    int Saved = 0;
    changeRegions(T, Block, Pass[MaxRegion], [&](Region &Part) {
      Saved += rename(Pass, Part, Aliases, Everything, Frequency);
    });
    if (Saved > 0)
      Pass.applied(Block, "Renamed",
                   "registers chosen anew: " + Twine(Saved) + " cycles fewer");
    Changed |= Saved > 0;
  }
  return Changed;
}

const PassInfo Info("cortune-rename",
                    "Chooses the order and the registers of a block together",
                    {&MaxRegion});
const Registration<Info, run, AAResultsWrapperPass,
                   MachineBlockFrequencyInfoWrapperPass>
    Registered;

} // namespace
} // namespace cortune::machine
