// The allocator counts a whole tuple as live for the sake of one part, so it
// spills in loops whose values would fit. Here a spill becomes a copy into a
// new value and a reload a copy out of it; most of those copies then go.

#include "machine/modulo/Unspill.h"

#include "machine/common/Frugal.h"
#include "machine/common/Graph.h"
#include "llvm/ADT/DepthFirstIterator.h"

#include <map>

using namespace llvm;

namespace cortune::machine {
namespace {

constexpr unsigned BytesInSlot = 4;

bool isReadFrom(const MachineBasicBlock &Start, int Slot) {
  for (auto Block = df_begin(&Start); Block != df_end(&Start);) {
    const auto First = find_if(**Block, [&](const MachineInstr &MI) {
      return !MI.isDebugInstr() &&
             any_of(MI.operands(), [&](const MachineOperand &MO) {
               return MO.isFI() && MO.getIndex() == Slot;
             });
    });
    if (First == Block->end())
      ++Block;
    else if (First->mayStore() && !First->mayLoad())
      Block.skipChildren();
    else
      return true;
  }
  return false;
}

/// True if \p Op moves all of its bytes, in and out of one kind of register.
bool isWhole(const Operation &Op) {
  return Op.Condition == Always &&
         Op.MI->memoperands().front()->getSize() ==
             LocationSize::precise(uint64_t{countSlots(Op.spilledSlots())} *
                                   BytesInSlot);
}

/// What a spill or a reload moves, by slot.
std::map<unsigned, Access> dataOf(const Operation &Op) {
  std::map<unsigned, Access> Data;
  for (const Operand &Side : Op.Operands)
    if (Side.IsDef == Op.MI->mayLoad())
      for (const Access &Part : Side.Accesses)
        Data[Side.FirstSlot + Part.Lane] = Part;
  return Data;
}

/// Appends the copies that do the work of \p Op. \p Held has the first of the
/// values that stand for each spill slot's contents.
void appendCopies(const Target &T, Body &Code, const Operation &Op,
                  DenseMap<int, unsigned> &Held, unsigned &NextId) {
  const std::map<unsigned, Access> Data = dataOf(Op);
  if (Op.MI->mayStore()) {
    Held[*Op.SpillSlot] = Code.Values.size();
    Code.Values.resize(Code.Values.size() + Data.size());
  }
  const bool IsDouble = Data.size() > 1 && Data.begin()->first < FirstCoreSlot;
  const unsigned Width = IsDouble ? 2 : 1;
  const unsigned InRegister = Op.MI->mayStore() ? 1 : 0;
  for (const auto &[Index, Entry] : enumerate(Data)) {
    const auto Lane = static_cast<uint8_t>(Index % Width);
    if (Lane == 0) {
      Code.Operations.push_back(
          copyOperation(T, *Op.MI, Entry.first, Entry.first, Width));
      Code.Operations.back().Id = NextId++;
    }
    auto &Sides = Code.Operations.back().Operands;
    Sides[InRegister].Accesses.push_back(
        {Entry.second.Value, Lane, Entry.second.Carried});
    Sides[1 - InRegister].Accesses.push_back(
        {Held[*Op.SpillSlot] + static_cast<unsigned>(Index), Lane, false});
  }
}

Dataflow dataflowOf(const Body &Code, const Graph &Dependences) {
  Dataflow Flow;
  Flow.Values.resize(Code.Values.size());
  for (const auto &[Index, Op] : enumerate(Code.Operations)) {
    Dataflow::Node &Node = Flow.Nodes.emplace_back();
    for (const Operand &Side : Op.Operands)
      for (const Access &Part : Side.Accesses) {
        auto &List = Side.IsDef ? Node.Defs : Node.Uses;
        // These keep their registers throughout, whatever the order.
        if (Code.Values[Part.Value].isShared() ||
            is_contained(List, Part.Value))
          continue;
        List.push_back(Part.Value);
        Flow.Values[Part.Value].Size = {(Side.Slots & VectorSlots) != 0 ? 1 : 0,
                                        (Side.Slots & CoreSlots) != 0 ? 1 : 0};
      }
    for (const Edge &E : Dependences.into(Index))
      if (E.Distance == 0)
        Node.After.push_back(E.From);
  }
  append_range(Flow.Nodes.back().After, seq(Code.size() - 1));
  return Flow;
}

} // namespace

SmallVector<int> findScratchSlots(ArrayRef<Operation> Operations,
                                  const MachineBasicBlock &Exit) {
  // What was last stored in each slot; nothing once the slot is ruled out.
  std::map<int, SlotMask> Stored;
  const auto Shape = [](SlotMask Slots) {
    return std::pair(countSlots(Slots), (Slots & VectorSlots) != 0);
  };
  for (const Operation &Op : Operations) {
    if (!Op.SpillSlot)
      continue;
    const auto [Entry, IsNew] = Stored.try_emplace(*Op.SpillSlot, 0);
    SlotMask &Contents = Entry->second;
    if (isWhole(Op) && Op.MI->mayStore() && (IsNew || Contents != 0))
      Contents = Op.spilledSlots();
    else if (!isWhole(Op) || Shape(Contents) != Shape(Op.spilledSlots()))
      Contents = 0;
  }
  SmallVector<int> Slots;
  for (const auto &[Slot, Contents] : Stored)
    if (Contents != 0 && !isReadFrom(Exit, Slot))
      Slots.push_back(Slot);
  return Slots;
}

Body unspilled(const Target &T, Body Code, ArrayRef<int> Slots) {
  DenseMap<int, unsigned> Held;
  unsigned NextId = Code.size();
  for (Operation &Op : std::exchange(Code.Operations, {})) {
    if (!Op.SpillSlot || !is_contained(Slots, *Op.SpillSlot)) {
      Code.Operations.push_back(std::move(Op));
      continue;
    }
    appendCopies(T, Code, Op, Held, NextId);
    erase_if(Code.Orders, [&](const MemoryOrder &Order) {
      return Order.From == Op.Id || Order.To == Op.Id;
    });
  }
  Code.removeCopies(T.Regs);

  const std::optional<Groups> Grouped = Groups::of(Code, T.Regs);
  if (!Grouped)
    return Code;
  const Dataflow Flow = dataflowOf(Code, Graph(Code, *Grouped, {}));
  const Dataflow::Bank Spared =
      Flow.peakAsGiven().Vector > 0 ? &Demand::Vector : &Demand::Core;
  const std::vector<unsigned> Order = Flow.frugalOrder(Spared);
  if (Flow.peak(Order).*Spared < Flow.peakAsGiven().*Spared)
    Code.reorder(Order);
  return Code;
}

} // namespace cortune::machine
