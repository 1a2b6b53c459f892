#include "machine/modulo/Expansion.h"

#include <map>

using namespace llvm;

namespace cortune::machine {
namespace {

/// Moves that happen at once.
class ParallelMove {
public:
  explicit ParallelMove(const Registers &Regs) : Regs(Regs) {
    Sources.fill(None);
  }

  void add(unsigned To, unsigned From) {
    Sources[To] = static_cast<int>(From);
    Busy |= slotBit(To) | slotBit(From);
  }

  /// \p Spare slots may be overwritten to break a cycle.
  bool appendTo(std::vector<Instance> &Code, SlotMask Spare) {
    if (!gather())
      return false;
    while (!Pending.empty()) {
      const auto *Next = find_if(Pending, [&](const Move &M) {
        return none_of(Pending, [&](const Move &Other) {
          return (slotRange(Other.From, Other.Width) &
                  slotRange(M.To, M.Width)) != 0;
        });
      });
      if (Next != Pending.end()) {
        Code.push_back(instanceOf(*Next));
        Pending.erase(Next);
      } else if (!setAside(Code, Spare)) {
        return false;
      }
    }
    return true;
  }

private:
  struct Move {
    unsigned To;
    unsigned From;
    unsigned Width;
  };

  bool gather() {
    for (unsigned To = 0; To < SlotCount; ++To) {
      const int From = Sources[To];
      if (From == None || From == static_cast<int>(To))
        continue;
      const bool IsDouble = To < FirstCoreSlot && To % 2 == 0 &&
                            From % 2 == 0 && Sources[To + 1] == From + 1;
      Pending.push_back({To, static_cast<unsigned>(From), IsDouble ? 2U : 1U});
      if (!all_of(instanceOf(Pending.back()).Registers,
                  [](MCRegister Reg) { return Reg.isValid(); }))
        return false;
      To += IsDouble ? 1 : 0;
    }
    return true;
  }

  bool setAside(std::vector<Instance> &Code, SlotMask Spare) {
    Move &First = Pending.front();
    const SlotMask Starts =
        Regs.starts(Regs.plainClass(First.From, First.Width));
    for (const unsigned Slot : EachSlot(Starts)) {
      if ((slotRange(Slot, First.Width) & (Busy | ~Spare)) != 0)
        continue;
      Code.push_back(instanceOf({Slot, First.From, First.Width}));
      Busy |= slotRange(Slot, First.Width);
      First.From = Slot;
      std::rotate(Pending.begin(), Pending.begin() + 1, Pending.end());
      return true;
    }
    return false;
  }

  Instance instanceOf(const Move &M) const {
    const auto At = [&](unsigned Slot) {
      return Regs.at(Regs.plainClass(Slot, M.Width), Slot);
    };
    return {nullptr, {At(M.To), At(M.From)}};
  }

  const Registers &Regs;
  std::array<int, SlotCount> Sources;
  SlotMask Busy = 0;
  SmallVector<Move> Pending;
};

class Expander {
public:
  Expander(const Target &T, const Body &Code, const Groups &Grouped,
           const Pipeline &Chosen)
      : T(T), Code(Code), Grouped(Grouped), Plan(Chosen.Plan),
        Places(Chosen.Places), Stages(Plan.stageCount()),
        Spare(~(T.reservedSlots() | Code.Bystanders |
                (T.unsavedSlots(nullptr) & ~Places.used()))) {}

  std::optional<std::vector<Piece>> run() {
    const int Passes = Stages - 1 + Places.period();
    // Piece 0 holds the moves on entry, and piece n + 1 holds pass n.
    Pieces.resize(1 + Passes);
    Pieces.front().Stay = 1;
    Movable &= entryMoves().appendTo(Pieces.front().Code, Spare);
    for (int Pass = 0; Pass < Passes; ++Pass) {
      const int Leave = epilogueAfter(Pass);
      Piece &This = Pieces[1 + Pass];
      appendPass(This, Pass, Pass);
      This.IsKernel = Pass >= Stages - 1;
      This.Stay = 1 + (Pass + 1 < Passes ? Pass + 1 : Stages - 1);
      This.Leave = Leave;
    }
    if (!Movable)
      return std::nullopt;
    return std::move(Pieces);
  }

private:
  void appendPass(Piece &To, int Pass, int LastIteration) const {
    for (const unsigned Index : Plan.Order) {
      const int Iteration = Pass - Plan.Stages[Index];
      const Operation &Op = Code.Operations[Index];
      if (Iteration >= 0 && Iteration <= LastIteration)
        appendInstances(To.Code,
                        Places.instanceOf(Op, Grouped, T.Regs, Iteration));
    }
  }

  int epilogueAfter(int Pass) {
    const std::pair State(std::min(Pass, Stages - 2), Pass % Places.period());
    const auto [Entry, IsNew] = Epilogues.try_emplace(State, Pieces.size());
    if (IsNew) {
      Piece &Epilogue = Pieces.emplace_back();
      for (int Later = 1; Later < Stages; ++Later)
        appendPass(Epilogue, Pass + Later, Pass);
      Movable &= exitMoves(Pass).appendTo(Epilogue.Code, Spare);
    }
    return Entry->second;
  }

  ParallelMove entryMoves() const {
    ParallelMove Moves(T.Regs);
    for (const auto &[Value, Ends] : zip(Grouped.Values, Code.Values))
      if (Ends.Entry != None)
        Moves.add(Places.slotOf(Value, -1), Ends.Entry);
    return Moves;
  }

  ParallelMove exitMoves(int LastIteration) const {
    ParallelMove Moves(T.Regs);
    for (const auto &[Value, Ends] : zip(Grouped.Values, Code.Values))
      for (const unsigned Slot : EachSlot(Ends.Exits))
        Moves.add(Slot, Places.slotOf(Value, LastIteration));
    return Moves;
  }

  const Target &T;
  const Body &Code;
  const Groups &Grouped;
  const Schedule &Plan;
  const Allocation &Places;
  int Stages;
  SlotMask Spare;
  std::vector<Piece> Pieces;
  /// By the iterations in flight and the last one's place in the period.
  std::map<std::pair<int, int>, int> Epilogues;
  bool Movable = true;
};

} // namespace

std::optional<std::vector<Piece>> expand(const Target &T, const Body &Code,
                                         const Groups &Grouped,
                                         const Pipeline &Chosen) {
  return Expander(T, Code, Grouped, Chosen).run();
}

} // namespace cortune::machine
