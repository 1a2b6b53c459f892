// cortune-duplicates: hides the addresses of duplicated accesses.
//
// Tail duplication copies the start of a loop's next iteration into the end of
// this one, and leaves each access its old pointer. In
//
//   sp[1] = x; sp++;  /* next iteration: */  top = sp[0];
//
// alias analysis would then see two different words. The copies of an access
// share its description, which is how this pass knows them.

#include "machine/common/MachinePass.h"
#include "machine/common/Memory.h"

using namespace llvm;

namespace cortune::machine {
namespace {

bool run(Context &Pass) {
  // The block of each description; null if it is in several.
  DenseMap<const MachineMemOperand *, const MachineBasicBlock *> Homes;
  for (const MachineBasicBlock &Block : Pass.function())
    for (const MachineInstr &MI : Block)
      for (const MachineMemOperand *Access : MI.memoperands())
        if (auto [Home, IsNew] = Homes.try_emplace(Access, &Block);
            Home->second != &Block)
          Home->second = nullptr;
  const auto IsCopy = [&](const MachineMemOperand *Access) {
    return Access->getValue() && !Homes.lookup(Access);
  };
  bool Changed = false;
  for (MachineBasicBlock &Block : Pass.function())
    for (MachineInstr &MI : Block)
      if (any_of(MI.memoperands(), IsCopy)) {
        forgetAddresses(MI);
        Pass.applied(Block, "Hidden", "a duplicated access keeps its place");
        Changed = true;
      }
  return Changed;
}

const PassInfo Info(Required(), "cortune-duplicates",
                    "Hides the addresses of duplicated accesses");
const Registration<Info, run> Registered;

} // namespace
} // namespace cortune::machine
