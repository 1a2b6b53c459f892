// cortune-addresses: builds position-independent addresses without a load.
//
//   ldr r0, .Loffset          movw r0, :lower16:(table - (.Lpc + 8))
//   add r0, pc, r0       ->   movt r0, :upper16:(table - (.Lpc + 8))
//                             add  r0, pc, r0
//
// A literal lies among the code, so it takes a line of the data cache and often
// an entry of the data TLB all to itself. In ARM mode both forms are as long.

#include "machine/common/MachinePass.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/GlobalVariable.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// The opcode that does the work of \p Name with `movw` and `movt`, if any.
StringRef withoutLiteral(StringRef Name) {
  return StringSwitch<StringRef>(Name)
      .Case("LDRLIT_ga_pcrel", "MOV_ga_pcrel")
      .Case("LDRLIT_ga_pcrel_ldr", "MOV_ga_pcrel_ldr")
      .Cases({"tLDRLIT_ga_pcrel", "t2LDRLIT_ga_pcrel"}, "t2MOV_ga_pcrel")
      .Default("");
}

/// False for an entry of the global offset table, which has no such relocation,
/// and for a function, whose Thumb bit GNU as leaves out of a `movw`.
bool isDirect(const MachineOperand &Address) {
  return Address.isGlobal() && Address.getTargetFlags() == 0 &&
         isa<GlobalVariable>(Address.getGlobal());
}

bool run(Context &Pass) {
  const Target &T = Pass.target();
  if (T.MF.getFunction().hasOptSize() ||
      T.MF.getSubtarget().checkFeatures("+no-movt"))
    return false;
  bool Changed = false;
  for (MachineBasicBlock &Block : T.MF) {
    for (MachineInstr &MI : Block) {
      if (MI.getNumOperands() < 2 || !isDirect(MI.getOperand(1)))
        continue;
      const StringRef Better = withoutLiteral(T.name(MI));
      if (Better.empty())
        continue;
      if (!Changed)
        Pass.applied(Block, "Built", "addresses are built, not loaded");
      MI.setDesc(T.TII.get(T.opcode(Better)));
      Changed = true;
    }
  }
  return Changed;
}

const PassInfo Info("cortune-addresses",
                    "Builds position-independent addresses without a load", {});
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
