#include "machine/common/Groups.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// Disjoint sets whose elements lie at known distances from each other.
class Ties {
public:
  explicit Ties(unsigned Count) : Parents(Count), Offsets(Count) {
    std::iota(Parents.begin(), Parents.end(), 0);
  }

  /// The set's root, and how far \p Element lies beyond it.
  std::pair<unsigned, int> find(unsigned Element) {
    while (Parents[Parents[Element]] != Parents[Element]) {
      Offsets[Element] += Offsets[Parents[Element]];
      Parents[Element] = Parents[Parents[Element]];
    }
    return {Parents[Element], Offsets[Element]};
  }

  /// Puts \p B at \p Distance slots beyond \p A.
  void join(unsigned A, unsigned B, int Distance) {
    const auto [RootA, OffsetA] = find(A);
    const auto [RootB, OffsetB] = find(B);
    if (RootA == RootB) {
      Consistent &= OffsetB - OffsetA == Distance;
      return;
    }
    Parents[RootB] = RootA;
    Offsets[RootB] = OffsetA + Distance - OffsetB;
  }

  bool consistent() const { return Consistent; }

private:
  std::vector<unsigned> Parents;
  std::vector<int> Offsets;
  bool Consistent = true;
};

class Grouper {
public:
  Grouper(const Body &Code, const Registers &Regs)
      : Code(Code), Regs(Regs), Origin(Code.Values.size()), Sets(Origin + 1) {
    Result.Values.resize(Code.Values.size());
  }

  std::optional<Groups> run() {
    for (const auto &[Index, Op] : enumerate(Code.Operations))
      for (unsigned Side = 0; Side < Op.Operands.size(); ++Side)
        tieOperand(Op, {static_cast<unsigned>(Index), Side});
    if (!Code.IsLoop)
      pinBoundaries();
    if (!Sets.consistent())
      return std::nullopt;
    formGroups();
    restrictStarts();
    const auto IsStuck = [](const Group &G) { return G.Starts == 0; };
    if (any_of(Result.All, IsStuck) || !formChains())
      return std::nullopt;
    return std::move(Result);
  }

private:
  void join(const Access &A, const Access &B) {
    Sets.join(A.Value, B.Value, B.Lane - A.Lane);
    if (A.Carried != B.Carried)
      AcrossIterations.push_back(A.Value);
  }

  void tieOperand(const Operation &Op, Site Where) {
    const Operand &Side = Op.Operands[Where.Operand];
    if (Side.Accesses.empty())
      return;
    const Access &First = Side.Accesses.front();
    for (const Access &Part : Side.Accesses) {
      Member &Value = Result.Values[Part.Value];
      Where.Lane = Part.Lane;
      Where.Carried = Part.Carried;
      if (!Side.IsDef)
        Value.Uses.push_back(Where);
      else if (!Value.Def)
        Value.Def = Where;
      join(First, Part);
    }
    if (!Side.Class)
      Sets.join(Origin, First.Value,
                static_cast<int>(Side.FirstSlot + First.Lane));
    if (Side.TiedTo != None)
      join(Op.Operands[Side.TiedTo].Accesses.front(), First);
  }

  /// Only a loop earns back the moves that would put these values elsewhere.
  void pinBoundaries() {
    for (const auto &[Value, Ends] : enumerate(Code.Values)) {
      if (Ends.Entry != None)
        Sets.join(Origin, Value, Ends.Entry);
      for (const unsigned Slot : EachSlot(Ends.Exits))
        Sets.join(Origin, Value, static_cast<int>(Slot));
    }
  }

  bool exists(unsigned Value) const {
    return Result.Values[Value].Def || Code.Values[Value].Entry != None;
  }

  void formGroups() {
    std::vector<int> GroupOfRoot(Origin + 1, None);
    const auto [PinnedRoot, PinnedOffset] = Sets.find(Origin);
    GroupOfRoot[PinnedRoot] = Groups::Pinned;
    Result.All.push_back({.Starts = slotBit(0), .IsFixed = true});
    std::vector<int> Lowest = {PinnedOffset};

    for (auto [Index, Value] : enumerate(Result.Values)) {
      if (!exists(Index))
        continue;
      const auto [Root, Offset] = Sets.find(Index);
      if (GroupOfRoot[Root] == None) {
        GroupOfRoot[Root] = static_cast<int>(Result.All.size());
        Result.All.emplace_back();
        Lowest.push_back(Offset);
      }
      Value.Group = GroupOfRoot[Root];
      Value.Offset = Offset;
      if (Value.Group != Groups::Pinned)
        Lowest[Value.Group] = std::min(Lowest[Value.Group], Offset);
      Result.All[Value.Group].IsFixed |= !Value.Def;
    }
    for (Member &Value : Result.Values)
      if (Value.Group != None)
        Value.Offset -= Lowest[Value.Group];
    for (const unsigned Value : AcrossIterations)
      Result.All[Result.Values[Value].Group].IsFixed = true;
  }

  /// Keeps the starts of the group that put \p Lane slots before \p Value on
  /// one of \p Allowed.
  void restrict(const Member &Value, int Lane, SlotMask Allowed) {
    const int Shift = Value.Offset - Lane;
    SlotMask &Starts = Result.All[Value.Group].Starts;
    if (std::abs(Shift) >= static_cast<int>(SlotCount))
      Starts = 0;
    else
      Starts &= Shift >= 0 ? Allowed >> Shift : Allowed << -Shift;
  }

  void restrictStarts() {
    for (const Operation &Op : Code.Operations)
      for (const Operand &Side : Op.Operands)
        if (Side.Class && !Side.Accesses.empty())
          restrict(Result.Values[Side.Accesses[0].Value], Side.Accesses[0].Lane,
                   Regs.starts(*Side.Class));

    // Half a D register can only be moved in or out as an S register.
    SlotMask Entries = 0;
    SlotMask Exits = 0;
    for (const Boundary &Ends : Code.Values) {
      Entries |= Ends.Entry == None ? 0 : slotBit(Ends.Entry);
      Exits |= Ends.Exits;
    }
    for (const auto &[Value, Ends] : zip(Result.Values, Code.Values)) {
      const auto Place = [&](unsigned Slot, SlotMask Together) {
        if (Slot >= FirstCoreSlot)
          restrict(Value, 0, ~VectorSlots);
        else if (Slot < SingleSlots && !hasSlot(Together, Slot ^ 1))
          restrict(Value, 0, slotRange(0, SingleSlots));
        else
          restrict(Value, 0, VectorSlots);
      };
      if (Ends.Entry != None)
        Place(Ends.Entry, Entries);
      for (const unsigned Slot : EachSlot(Ends.Exits))
        Place(Slot, Exits);
    }
  }

  /// Fails if a value would be overwritten while the code around needs it.
  bool formChains() {
    std::vector<std::tuple<int, int, int, unsigned>> Places;
    for (const auto &[Index, Value] : enumerate(Result.Values))
      if (Value.Group != None)
        Places.emplace_back(Value.Group, Value.Offset,
                            Value.Def ? Value.Def->Op : None, Index);
    sort(Places);
    std::tuple Previous(None, None, None);
    for (const auto &[InGroup, Offset, Written, Value] : Places) {
      const auto &[LastGroup, LastOffset, LastWritten] = Previous;
      if (InGroup != LastGroup || Offset != LastOffset) {
        Result.Chains.emplace_back();
      } else {
        const Boundary &Ends = Code.Values[Result.Chains.back().back()];
        if (Written == LastWritten ||
            (Code.IsLoop ? Ends.isShared() : Ends.Exits != 0))
          return false;
      }
      Result.Chains.back().push_back(Value);
      Previous = {InGroup, Offset, Written};
    }
    return true;
  }

  const Body &Code;
  const Registers &Regs;
  /// The element of `Sets` that stands for slot 0.
  unsigned Origin;
  Ties Sets;
  SmallVector<unsigned> AcrossIterations;
  Groups Result;
};

} // namespace

std::optional<Groups> Groups::of(const Body &Code, const Registers &Regs) {
  return Grouper(Code, Regs).run();
}

} // namespace cortune::machine
