#include "machine/common/Region.h"

#include "llvm/CodeGen/LivePhysRegs.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// Renames a debug value that names a result of \p Step.
bool followResult(MachineInstr &Debug, const Instance &Step) {
  if (Debug.getNumDebugOperands() != 1 || !Debug.getDebugOperand(0).isReg())
    return false;
  MachineOperand &Place = Debug.getDebugOperand(0);
  for (const auto &[Side, Name] : zip(Step.Op->Operands, Step.Registers))
    if (Side.IsDef && Side.Reg == Place.getReg().asMCReg()) {
      Place.setReg(Name);
      return true;
    }
  return false;
}

} // namespace

Region::Region(const Target &T, MachineBasicBlock &Block, Iterator Begin,
               Iterator End, SlotMask LiveOut)
    : T(T), Block(Block), Begin(Begin), End(End) {
  Given.LiveOut = LiveOut;
  for (MachineInstr &MI : make_range(Begin, End))
    describe(T, MI, Given.Operations);
}

Body Region::body(BatchAAResults &Aliases) {
  Given.Orders = orderInBlock(Given.Operations, Aliases);
  return Body::ofBlock(Given.Operations, Given.Orders, Given.LiveOut);
}

bool Region::isSame(std::vector<Instance> Code) const {
  return !errorToBool(checkSame(T.Regs, Given, Piece{std::move(Code)}));
}

Region::Followers Region::findFollowers() const {
  Followers All;
  const MachineInstr *Previous = nullptr;
  for (MachineInstr &MI : make_range(Begin, End)) {
    if (MI.isDebugInstr() && Previous)
      All[Previous].push_back(&MI);
    else if (!MI.isMetaInstruction())
      Previous = &MI;
  }
  return All;
}

bool Region::reorder(ArrayRef<unsigned> Order) {
  std::vector<Instance> Code;
  for (const unsigned Index : Order)
    Code.push_back(Instance::unchanged(Given.Operations[Index]));
  if (!isSame(std::move(Code)))
    return false;
  const Followers Debug = findFollowers();
  for (MachineInstr &MI : make_early_inc_range(make_range(Begin, End)))
    if (MI.isKill() || MI.isImplicitDef())
      MI.eraseFromParent();
  for (const unsigned Index : Order) {
    MachineInstr *MI = Given.Operations[Index].MI;
    dropTupleMarkers(T, *MI);
    Block.splice(End, &Block, MI);
    for (MachineInstr *Follower : Debug.lookup(MI))
      Block.splice(End, &Block, Follower);
  }
  Changed = true;
  return true;
}

bool Region::replace(ArrayRef<Instance> Code) {
  if (!isSame(Code))
    return false;
  const Followers Debug = findFollowers();
  const auto Old = to_vector(make_pointer_range(make_range(Begin, End)));
  SmallPtrSet<const MachineInstr *, 4> Placed;
  for (const Instance &Step : Code) {
    Step.build(T, Block, End);
    for (MachineInstr *Follower : Debug.lookup(Step.Op->MI)) {
      Block.splice(End, &Block, Follower);
      if (Follower->isDebugValue() && followResult(*Follower, Step))
        Placed.insert(Follower);
    }
  }
  // Any other register may now hold something else at that point.
  bool IsPastFirst = false;
  for (MachineInstr *MI : Old) {
    const auto IsRegister = [](const MachineOperand &MO) { return MO.isReg(); };
    IsPastFirst |= !MI->isMetaInstruction();
    if (!MI->isDebugInstr())
      MI->eraseFromParent();
    else if (IsPastFirst && MI->isDebugValue() && !Placed.contains(MI) &&
             any_of(MI->debug_operands(), IsRegister))
      MI->setDebugValueUndef();
  }
  Changed = true;
  return true;
}

void changeRegions(const Target &T, MachineBasicBlock &Block, unsigned MaxSize,
                   function_ref<void(Region &)> Change) {
  if (any_of(Block, isScheduled))
    return;
  LivePhysRegs Live(T.TRI);
  Live.addLiveOuts(Block);
  const SlotMask Reserved = T.reservedSlots();
  bool Changed = false;
  for (Region::Iterator End = Block.end(); End != Block.begin();) {
    const SlotMask LiveOut = T.slotsOf(Live) | Reserved;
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
