// Time is counted in points, two for each operation: it reads at the first and
// writes at the second. In a loop the points of one period form a circle, and
// each group that is not fixed is placed once for each iteration of the period
// (modulo variable expansion). Groups are placed greedily; one that finds no
// room goes first in the next attempt.

#include "machine/common/Allocation.h"

using namespace llvm;

namespace cortune::machine {
namespace {

constexpr unsigned MaxAttempts = 8;
constexpr unsigned MaxListSteps = 2000;

/// Some slots of a group, occupied from one point to another inclusive.
struct Span {
  SlotMask Slots;
  int Begin;
  int End;
};

/// A group in one iteration of the period, or in all if it is fixed.
struct Tenant {
  SmallVector<Span, 2> Spans;
  /// Every slot of its spans, from its start.
  SlotMask Shape = 0;
  /// Those that it occupies all round a loop.
  SlotMask Kept = 0;
  SlotMask Starts = 0;
  /// The start that saves moves before and after a loop.
  SlotMask Home = 0;
  unsigned Start = 0;
  bool Placed = false;
  /// Its place in the first register list that it is part of, from 1.
  unsigned Rank = 0;
};

/// Two values of a register list: the first needs the lower register.
struct Rise {
  std::array<Tenant *, 2> Owners;
  std::array<int, 2> Offsets;
};

class Allocator {
public:
  Allocator(const Body &Code, const Groups &Grouped, const Schedule &Plan,
            int Period, Supply Offered)
      : Code(Code), Grouped(Grouped), Period(Period), Offered(Offered),
        PerPass(2 * static_cast<int>(Code.size())), Points(PerPass * Period),
        Reads(Code.size()), Tenants(Grouped.All.size() * Period) {
    for (const auto &[Position, Op] : enumerate(Plan.Order))
      Reads[Op] = Plan.Stages[Op] * PerPass + 2 * static_cast<int>(Position);
    for (const auto &[Value, Ends] : zip(Grouped.Values, Code.Values))
      if (Value.Group != None)
        addValue(Value, Ends);
    for (const Operation &Op : Code.Operations)
      for (unsigned Part = 1; Part < Op.Parts.size(); ++Part)
        addRise(Op.Operands[Part - 1], Op.Operands[Part], Part);
  }

  bool run() {
    if (isOverfull())
      return false;
    std::vector<Tenant *> Queue;
    for (Tenant &Each : drop_begin(Tenants, Period))
      if (!Each.Spans.empty())
        Queue.push_back(&Each);
    sort(Queue, [](const Tenant *A, const Tenant *B) {
      return std::pair(urgency(*A), A) < std::pair(urgency(*B), B);
    });
    Occupied.assign(Points, 0);
    occupy(Tenants[Groups::Pinned]);
    const auto Others =
        partition_point(Queue, [](const Tenant *T) { return T->Rank != 0; });
    if (!placeLists(ArrayRef(Queue).take_front(Others - Queue.begin())))
      return false;

    const std::pair Before(Occupied, Used);
    for (unsigned Attempt = 0; Attempt < MaxAttempts; ++Attempt) {
      const auto Stuck = std::find_if(Others, Queue.end(),
                                      [&](Tenant *T) { return !place(*T); });
      if (Stuck == Queue.end())
        return true;
      std::rotate(Others, Stuck, Stuck + 1);
      std::tie(Occupied, Used) = Before;
    }
    return false;
  }

  Tenant &tenant(int InGroup, int Iteration) {
    const bool IsFixed = Grouped.All[InGroup].IsFixed;
    return Tenants[InGroup * Period + (IsFixed ? 0 : Iteration % Period)];
  }

  SlotMask used() const { return Used; }

private:
  /// Lower goes first.
  static std::tuple<unsigned, bool, unsigned, int> urgency(const Tenant &T) {
    // A rank of 0 wraps round to the last.
    return {T.Rank - 1, T.Home == 0, countSlots(T.Starts),
            T.Spans.front().Begin};
  }

  Span lifeOf(const Member &Value, const Boundary &Ends) const {
    Span Life{slotBit(Value.Offset), 0, 0};
    // Prologues and epilogues lengthen the life of these beyond the kernel's.
    if (Code.IsLoop && Ends.isShared()) {
      Life.End = Points - 1;
      return Life;
    }
    if (Value.Def) {
      const Operand &Def =
          Code.Operations[Value.Def->Op].Operands[Value.Def->Operand];
      Life.End = Reads[Value.Def->Op] + 1;
      Life.Begin = Life.End - (Def.EarlyClobber ? 1 : 0);
    }
    for (const Site &Use : Value.Uses)
      Life.End = std::max(Life.End, Reads[Use.Op]);
    if (Ends.Exits != 0)
      Life.End = Points - 1;
    return Life;
  }

  void addValue(const Member &Value, const Boundary &Ends) {
    const Span Life = lifeOf(Value, Ends);
    for (int Iteration = 0; Iteration < Period; ++Iteration) {
      Tenant &Owner = tenant(Value.Group, Iteration);
      const int Shift = Iteration * PerPass;
      const Span Now{Life.Slots, Life.Begin + Shift, Life.End + Shift};
      if (!Owner.Spans.empty() && Owner.Spans.back().Begin == Now.Begin &&
          Owner.Spans.back().End == Now.End)
        Owner.Spans.back().Slots |= Now.Slots;
      else
        Owner.Spans.push_back(Now);
      Owner.Shape |= Now.Slots;
      Owner.Kept |= Code.IsLoop && Ends.isShared() ? Now.Slots : 0;
      Owner.Starts = Grouped.All[Value.Group].Starts;
    }
    if (Ends.isShared()) {
      const SlotMask Slot =
          Ends.Entry != None ? slotBit(Ends.Entry) : Ends.Exits;
      tenant(Value.Group, Period - 1).Home |= Slot >> Value.Offset;
    }
  }

  void addRise(const Operand &Lower, const Operand &Higher, unsigned Rank) {
    for (int Iteration = Period; Iteration < 2 * Period; ++Iteration) {
      Rise &New = Rises.emplace_back();
      for (const auto &[Side, Data] : enumerate(std::array{&Lower, &Higher})) {
        const Access &Word = Data->Accesses.front();
        const Member &Value = Grouped.Values[Word.Value];
        Tenant &Owner = tenant(Value.Group, Iteration - (Word.Carried ? 1 : 0));
        New.Owners[Side] = &Owner;
        New.Offsets[Side] = Value.Offset;
        if (Owner.Rank == 0)
          Owner.Rank = Rank + Side;
      }
    }
  }

  static bool isMet(const Rise &R) {
    return R.Owners[0]->Start + R.Offsets[0] <
           R.Owners[1]->Start + R.Offsets[1];
  }

  /// The starts of \p T that keep to the lists, as far as they are placed.
  SlotMask rising(const Tenant &T) const {
    SlotMask Starts = ~SlotMask(0);
    for (const auto &[Owners, Offsets] : Rises) {
      if (Owners[1] == &T && Owners[0]->Placed)
        Starts &=
            ~slotRange(0, Owners[0]->Start + Offsets[0] + 1) >> Offsets[1];
      if (Owners[0] == &T && Owners[1]->Placed)
        Starts &= slotRange(0, Owners[1]->Start + Offsets[1]) >> Offsets[0];
    }
    return Starts;
  }

  template <typename Visit> void forEachPoint(const Span &S, Visit Do) const {
    int Point = S.Begin % Points;
    for (int Left = std::min(S.End - S.Begin + 1, Points); Left > 0; --Left) {
      Do(Point);
      Point = Point + 1 == Points ? 0 : Point + 1;
    }
  }

  /// The starts that put none of \p Shape on one of \p Taken.
  static SlotMask avoiding(SlotMask Taken, SlotMask Shape) {
    SlotMask Clashes = 0;
    for (const unsigned Offset : EachSlot(Shape))
      Clashes |= Taken >> Offset;
    return ~Clashes;
  }

  SlotMask freeStarts(const Tenant &T) const {
    SlotMask Free = T.Starts;
    for (const Span &S : T.Spans) {
      SlotMask Taken = Offered.Forbidden | Code.Bystanders;
      forEachPoint(S, [&](int Point) { Taken |= Occupied[Point]; });
      Free &= avoiding(Taken, S.Slots);
    }
    return Free;
  }

  /// The members of lists depend too much on each other to be placed greedily.
  bool placeLists(ArrayRef<Tenant *> Members) {
    if (Members.empty())
      return all_of(Rises, isMet);
    Tenant &T = *Members.front();
    for (const unsigned Start : EachSlot(freeStarts(T) & rising(T))) {
      if (++ListSteps > MaxListSteps)
        return false;
      T.Start = Start;
      const SlotMask UsedBefore = Used;
      occupy(T);
      if (placeLists(Members.drop_front()))
        return true;
      vacate(T);
      Used = UsedBefore;
    }
    return false;
  }

  bool place(Tenant &T) {
    SlotMask Free = freeStarts(T);
    if (Free == 0)
      return false;
    // d16 to d31 come before the rest, which some operands cannot do without.
    for (const SlotMask Better :
         {T.Home, avoiding(Offered.Costly & ~Used, T.Shape),
          ~slotRange(0, SingleSlots)})
      if ((Free & Better) != 0)
        Free &= Better;
    T.Start = firstSlot(Free);
    occupy(T);
    return true;
  }

  void vacate(Tenant &T) {
    T.Placed = false;
    for (const Span &S : T.Spans)
      forEachPoint(
          S, [&](int Point) { Occupied[Point] &= ~(S.Slots << T.Start); });
  }

  void occupy(Tenant &T) {
    T.Placed = true;
    for (const Span &S : T.Spans)
      forEachPoint(S,
                   [&](int Point) { Occupied[Point] |= S.Slots << T.Start; });
    Used |= T.Shape << T.Start;
  }

  /// True if at some point more values are live than there are slots.
  bool isOverfull() const {
    const SlotMask Open = ~(Offered.Forbidden | Code.Bystanders);
    for (const SlotMask Bank : {VectorSlots, CoreSlots}) {
      std::vector<int> Changes(Points);
      int Live = 0;
      for (const Tenant &T : drop_begin(Tenants, Period)) {
        if ((T.Starts & Bank) == 0)
          continue;
        Live += static_cast<int>(countSlots(T.Kept));
        for (const Span &S : T.Spans) {
          const int Count = static_cast<int>(countSlots(S.Slots & ~T.Kept));
          Live += Count * (S.End / Points - S.Begin / Points);
          Changes[S.Begin % Points] += Count;
          Changes[S.End % Points] -= Count;
        }
      }
      const int Room = static_cast<int>(countSlots(Bank & Open));
      if (any_of(Changes, [&](int Change) { return (Live += Change) > Room; }))
        return true;
    }
    return false;
  }

  const Body &Code;
  const Groups &Grouped;
  int Period;
  Supply Offered;
  int PerPass;
  int Points;
  /// The point at which each operation of iteration 0 reads.
  std::vector<int> Reads;
  std::vector<Tenant> Tenants;
  SmallVector<Rise, 0> Rises;
  std::vector<SlotMask> Occupied;
  SlotMask Used = 0;
  unsigned ListSteps = 0;
};

} // namespace

Supply Supply::of(const Target &T, const MachineBasicBlock *Replaced) {
  // d8 to d15. A short function waits for its vpush to reach memory.
  constexpr SlotMask CalleeSaved = slotRange(SingleSlots / 2, SingleSlots / 2);
  const SlotMask Unsaved = T.unsavedSlots(Replaced);
  return {T.reservedSlots(), Unsaved,
          (CalleeSaved & ~Unsaved) == 0 ? T.Cpu.Neon.StoreToLoad : 0};
}

double Supply::priceOf(SlotMask Used) const {
  constexpr double CyclesPerSlot = 0.75;
  return CyclesPerSlot * countSlots(Used & Costly) +
         ((Used & Costly & VectorSlots) != 0 ? VectorSavePrice : 0);
}

std::optional<Allocation> Allocation::find(const Body &Code,
                                           const Groups &Grouped,
                                           const Schedule &Plan, int Period,
                                           Supply Offered) {
  Allocator Placer(Code, Grouped, Plan, Period, Offered);
  if (!Placer.run())
    return std::nullopt;
  Allocation Result;
  Result.Period = Period;
  Result.Used = Placer.used();
  for (int InGroup = 0; InGroup < std::ssize(Grouped.All); ++InGroup)
    for (int Iteration = 0; Iteration < Period; ++Iteration)
      Result.Starts.push_back(Placer.tenant(InGroup, Iteration).Start);
  return Result;
}

unsigned Allocation::slotOf(const Member &Value, int Iteration) const {
  return Starts[Value.Group * Period + (Iteration + Period) % Period] +
         Value.Offset;
}

Instance Allocation::instanceOf(const Operation &Op, const Groups &Grouped,
                                const Registers &Regs, int Iteration) const {
  SmallVector<MCRegister> Result;
  for (const Operand &Side : Op.Operands) {
    if (Side.TiedTo != None) {
      Result.push_back(MCRegister(Result[Side.TiedTo]));
    } else if (!Side.Class || Side.Accesses.empty()) {
      Result.push_back(Side.Reg);
    } else {
      const Access &First = Side.Accesses.front();
      const unsigned Slot = slotOf(Grouped.Values[First.Value],
                                   Iteration - (First.Carried ? 1 : 0));
      Result.push_back(Regs.at(*Side.Class, Slot - First.Lane));
    }
  }
  return {&Op, std::move(Result)};
}

} // namespace cortune::machine
