// The checker uses none of the values, groups, edges or cycles that the
// new code was built from. It runs the old and the new on symbols, slot by
// slot, with the registers that each really names, and compares:
// 1. each operation runs once for each iteration, and reads the same symbols;
// 2. accesses that may overlap come in the same order;
// 3. each register that is live afterwards holds the same symbol.
//
// A result's symbol is its operation, iteration and operand, which by 1 fixes
// its value. Trip counts go from 1 until every exit has been taken and the
// kernel has come round twice, after which the states repeat.

#include "machine/common/Checker.h"

#include <map>

using namespace llvm;

namespace cortune::machine {
namespace {

struct Symbol {
  /// `None` for what a register or a spill slot held on entry.
  int Op;
  unsigned Iteration;
  unsigned Operand;
  unsigned Lane;

  bool operator==(const Symbol &) const = default;
};

class Run {
public:
  struct Event {
    unsigned Time;
    SmallVector<Symbol, 8> Inputs;
  };

  Run(const Registers &Regs, const SourceCode &Given)
      : Events(Given.Operations.size()), Regs(Regs),
        ScratchSlots(Given.ScratchSlots) {
    for (unsigned Slot = 0; Slot < SlotCount; ++Slot)
      Slots[Slot] = {None, 0, 0, Slot};
  }

  void execute(const Instance &Step) {
    if (!all_of(Step.Registers, [](MCRegister R) { return R.isValid(); }))
      Broken = true;
    else if (Step.isMove())
      move(Step.Registers[0], Step.Registers[1]);
    else if (Step.Op->SpillSlot &&
             is_contained(ScratchSlots, *Step.Op->SpillSlot))
      spillOrReload(*Step.Op, Step.Registers);
    else
      compute(*Step.Op, Step.Registers);
  }

  std::array<Symbol, SlotCount> Slots;
  /// By operation, then by iteration.
  std::vector<std::vector<Event>> Events;
  /// An instruction was given registers that it cannot take.
  bool Broken = false;

private:
  void move(MCRegister To, MCRegister From) {
    const auto Before = Slots;
    for (const unsigned Lane : seq(countSlots(Regs.slots(To))))
      Slots[firstSlot(Regs.slots(To)) + Lane] =
          Before[firstSlot(Regs.slots(From)) + Lane];
  }

  SlotMask slotsOf(const Operand &Side, MCRegister Reg) const {
    return Side.Slots >> Side.FirstSlot << firstSlot(Regs.slots(Reg));
  }

  void spillOrReload(const Operation &Op, ArrayRef<MCRegister> Named) {
    SlotMask Data = 0;
    for (const auto &[Side, Reg] : zip(Op.Operands, Named)) {
      Broken |= !canTake(Side, Reg);
      Data |= slotsOf(Side, Reg);
    }
    SmallVector<Symbol> &Contents = Spilled[*Op.SpillSlot];
    unsigned Word = 0;
    for (const unsigned Slot : EachSlot(Data)) {
      if (Word == Contents.size())
        Contents.push_back(
            {None, 1, static_cast<unsigned>(*Op.SpillSlot), Word});
      if (Op.MI->mayLoad())
        Slots[Slot] = Contents[Word++];
      else
        Contents[Word++] = Slots[Slot];
    }
  }

  static bool canTake(const Operand &Side, MCRegister Reg) {
    return Reg == Side.Reg || (Side.Class && Side.Class->contains(Reg));
  }

  void compute(const Operation &Op, ArrayRef<MCRegister> Named) {
    const unsigned Iteration = Events[Op.Id].size();
    Event &Now = Events[Op.Id].emplace_back(Event{Clock++, {}});
    SlotMask ReadApart = 0;
    for (const auto &[Use, Reg] : zip(Op.Operands, Named)) {
      Broken |= !canTake(Use, Reg);
      if (Use.IsDef)
        continue;
      for (const unsigned Slot : EachSlot(slotsOf(Use, Reg)))
        Now.Inputs.push_back(Slots[Slot]);
      if (Use.TiedTo == None)
        ReadApart |= slotsOf(Use, Reg);
      else
        Broken |= Reg != Named[Use.TiedTo];
    }
    SlotMask Written = 0;
    for (const auto &[Index, Def, Reg] : enumerate(Op.Operands, Named)) {
      if (!Def.IsDef)
        continue;
      const SlotMask Result = slotsOf(Def, Reg);
      Broken |= (Def.Class && (Result & Written) != 0) ||
                (Def.EarlyClobber && (Result & ReadApart) != 0);
      Written |= Result;
      for (const unsigned Slot : EachSlot(Result))
        Slots[Slot] = {static_cast<int>(Op.Id), Iteration,
                       static_cast<unsigned>(Index), Slot - firstSlot(Result)};
    }
  }

  const Registers &Regs;
  ArrayRef<int> ScratchSlots;
  std::map<int, SmallVector<Symbol>> Spilled;
  unsigned Clock = 0;
};

void runPieces(Run &State, ArrayRef<Piece> Pieces, unsigned Trips) {
  for (int At = 0; At != None;) {
    const Piece &This = Pieces[At];
    for (const Instance &Step : This.Code)
      State.execute(Step);
    if (This.Leave == None) {
      At = This.Stay;
      continue;
    }
    const Operation *Last = This.Code.back().Op;
    State.Broken |= !Last || !Last->MI->isBranch();
    At = --Trips == 0 ? This.Leave : This.Stay;
  }
}

const char *difference(const Run &Old, const Run &New,
                       const SourceCode &Given) {
  if (New.Broken)
    return "an instruction cannot take its registers";
  for (const auto &[Before, After] : zip(Old.Events, New.Events)) {
    if (Before.size() != After.size())
      return "an instruction runs a wrong number of times";
    for (const auto &[Expected, Found] : zip(Before, After))
      if (Expected.Inputs != Found.Inputs)
        return "an instruction reads a wrong value";
  }
  for (const MemoryOrder &Order : Given.Orders) {
    const auto &Later = New.Events[Order.To];
    // Spills to scratch slots have no events; they count as moves.
    if (New.Events[Order.From].empty())
      continue;
    for (unsigned Trip = Order.Distance; Trip < Later.size(); ++Trip)
      if (New.Events[Order.From][Trip - Order.Distance].Time > Later[Trip].Time)
        return "two accesses change places";
  }
  for (const unsigned Slot : EachSlot(Given.LiveOut))
    if (Old.Slots[Slot] != New.Slots[Slot])
      return "a register holds a wrong value afterwards";
  return nullptr;
}

} // namespace

Error checkSame(const Registers &Regs, const SourceCode &Given,
                ArrayRef<Piece> Pieces) {
  const ArrayRef<Operation> Original = Given.Operations;
  const unsigned MaxTrips = std::max<size_t>(
      1, count_if(Pieces, [](const Piece &P) { return P.Leave != None; }) +
             count_if(Pieces, [](const Piece &P) { return P.IsKernel; }));
  Run Old(Regs, Given);
  for (unsigned Trips = 1; Trips <= MaxTrips; ++Trips) {
    for (const Operation &Op : Original)
      Old.execute(Instance::unchanged(Op));
    Run New(Regs, Given);
    runPieces(New, Pieces, Trips);
    if (const char *Fault = difference(Old, New, Given))
      return createStringError(Twine(Fault) + " in " + Twine(Trips) +
                               " iterations");
  }
  return Error::success();
}

} // namespace cortune::machine
