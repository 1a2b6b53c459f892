#include "machine/common/Region.h"

#include "llvm/CodeGen/LivePhysRegs.h"

using namespace llvm;

namespace cortune::machine {
namespace {

SlotMask slotsOf(const Target &T, const LivePhysRegs &Live) {
  SlotMask Slots = 0;
  for (const MCPhysReg Reg : Live)
    Slots |= T.Regs.slots(Reg);
  return Slots;
}

} // namespace

Region::Region(const Target &T, MachineBasicBlock &Block, Iterator Begin,
               Iterator End, SlotMask LiveOut)
    : T(T), Block(Block), Begin(Begin), End(End), LiveOut(LiveOut) {
  for (MachineInstr &MI : make_range(Begin, End))
    describe(T, MI, Operations);
}

Body Region::body(BatchAAResults &Aliases) const {
  return Body::ofBlock(Operations, orderInBlock(Operations, Aliases), LiveOut);
}

void Region::reorder(const Body &Code, ArrayRef<unsigned> Order) {
  DenseMap<const MachineInstr *, SmallVector<MachineInstr *, 1>> Followers;
  const MachineInstr *Previous = nullptr;
  for (MachineInstr &MI : make_early_inc_range(make_range(Begin, End))) {
    if (MI.isKill() || MI.isImplicitDef())
      MI.eraseFromParent();
    else if (!MI.isDebugInstr())
      Previous = &MI;
    else if (Previous)
      Followers[Previous].push_back(&MI);
  }
  for (const unsigned Index : Order) {
    MachineInstr *MI = Code.Operations[Index].MI;
    dropTupleMarkers(T, *MI);
    Block.splice(End, &Block, MI);
    for (MachineInstr *Debug : Followers.lookup(MI))
      Block.splice(End, &Block, Debug);
  }
  Changed = true;
}

void changeRegions(const Target &T, MachineBasicBlock &Block, unsigned MaxSize,
                   function_ref<void(Region &)> Change) {
  if (any_of(Block, isScheduled))
    return;
  LivePhysRegs Live(T.TRI);
  Live.addLiveOuts(Block);
  bool Changed = false;
  for (Region::Iterator End = Block.end(); End != Block.begin();) {
    const SlotMask LiveOut = slotsOf(T, Live);
    Region::Iterator Begin = End;
    unsigned Size = 0;
    while (Begin != Block.begin() && Size < MaxSize &&
           !isBarrier(T, *std::prev(Begin))) {
      --Begin;
      Size += Begin->isMetaInstruction() ? 0 : 1;
      if (!Begin->isDebugInstr())
        Live.stepBackward(*Begin);
    }
    if (Begin == End) {
      Live.stepBackward(*--End);
      continue;
    }
    // The region's own instructions may move or go.
    MachineInstr *Before = Begin->getPrevNode();
    if (Size > 1) {
      Region Part(T, Block, Begin, End, LiveOut);
      Change(Part);
      Changed |= Part.hasChanged();
    }
    End = Before ? Region::Iterator(std::next(Before->getIterator()))
                 : Block.begin();
  }
  if (Changed)
    T.repairLiveness(Block);
}

} // namespace cortune::machine
