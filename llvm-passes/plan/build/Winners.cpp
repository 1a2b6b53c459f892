#include "plan/build/Winners.h"

#include "plan/ir/graph/Scalars.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned HalfwordBits = 16;

using Conjuncts = SmallSetVector<Node *, 4>;

/// `if (Conditions) phi = Value;`
struct Update {
  Conjuncts Conditions;
  Node *Value;
};

/// A phi that is compared with a term.
struct Contest {
  bool isLike(const Contest &Other) const {
    return Self == Other.Self && Key.Term == Other.Key.Term &&
           Key.Greatest == Other.Key.Greatest && Key.Signed == Other.Key.Signed;
  }

  const Node *Self;
  Winner::Key Key;
  /// The source differs from an ordered comparison if it meets a NaN.
  bool DiffersOnNaN;
};

/// An update whose conditions are sorted: at most one reads a phi.
struct Entry {
  Carried Phi;
  Node *Value;
  Conjuncts Conditions;
  std::optional<Contest> Test;
};

/// Null unless \p Mask is a negation.
Node *negated(Node *Mask) {
  return Mask->is(Op::Sub) && (*Mask)[0]->equals(-1) ? (*Mask)[1] : nullptr;
}

bool testsForNumber(const Node *Mask) {
  return Mask && Mask->is(Op::FEqual) && (*Mask)[0] == (*Mask)[1];
}

void addConjuncts(Graph &G, Node *Mask, Conjuncts &All) {
  Node *Opposite = negated(Mask);
  Node *Join = Opposite ? Opposite : Mask;
  if (!Join->is(Opposite ? Op::Or : Op::And) ||
      !all_of(Join->Operands, std::mem_fn(&Node::isMask))) {
    All.insert(Mask);
    return;
  }
  for (Node *Part : Join->Operands)
    addConjuncts(G, Opposite ? G.bitNot(Part) : Part, All);
}

std::optional<Update> updateOf(Graph &G, Node *Next, const Carried &Phi) {
  Next = Next->unwrapped(Phi.bits());
  if (!Next->Recurrent)
    return Update{{}, Next};
  const auto IsSelf = [&](Node *N) {
    return N->unwrapped(Phi.bits()) == Phi.Self;
  };
  if (Next->is(Op::Min) || Next->is(Op::Max)) {
    Node *Kept = (*Next)[IsSelf((*Next)[0]) ? 0 : 1];
    Node *Term = (*Next)[IsSelf((*Next)[0]) ? 1 : 0];
    if (!IsSelf(Kept) || Term->Recurrent)
      return std::nullopt;
    Update Found{{}, Term->unwrapped(Phi.bits())};
    Found.Conditions.insert(Next->is(Op::Max) ? G.less(Kept, Term)
                                              : G.less(Term, Kept));
    return Found;
  }
  if (!Next->is(Op::Select) || IsSelf((*Next)[1]) == IsSelf((*Next)[2]))
    return std::nullopt;
  const bool IfTrue = IsSelf((*Next)[2]);
  std::optional<Update> Found = updateOf(G, (*Next)[IfTrue ? 1 : 2], Phi);
  if (Found)
    addConjuncts(G, IfTrue ? (*Next)[0] : G.bitNot((*Next)[0]),
                 Found->Conditions);
  return Found;
}

std::optional<Contest> contestOf(Node *Mask) {
  // `fmaxf` also replaces a NaN.
  for (const unsigned Side : {0, 1}) {
    if (!Mask->is(Op::Or) || !testsForNumber(negated((*Mask)[Side])))
      continue;
    std::optional<Contest> Found = contestOf((*Mask)[1 - Side]);
    if (!Found || (*negated((*Mask)[Side]))[0] != Found->Self)
      return std::nullopt;
    Found->DiffersOnNaN = true;
    return Found;
  }
  const bool Inverted = negated(Mask) != nullptr;
  Node &Test = Inverted ? *negated(Mask) : *Mask;
  if (!Test.is(Op::Less) && !Test.is(Op::FLess) && !Test.is(Op::FLessEqual))
    return std::nullopt;
  const bool PhiIsFirst = Test[0]->Recurrent;
  Node *View = Test[PhiIsFirst ? 0 : 1];
  Node *Term = Test[PhiIsFirst ? 1 : 0];
  Node *Self = View->is(Op::Wrap) ? (*View)[0] : View;
  const IntType Type{Self->Bits, View->Range.isSigned()};
  if (!Self->is(Op::Phi) || View->Bits != Self->Bits || Term->Recurrent ||
      !Term->Varying || !Term->fits(Type))
    return std::nullopt;
  const bool IsFloat = Test.isFloatOperation();
  return Contest{Self,
                 {.Phi = cast<PHINode>(Self->Source),
                  .Term = Term,
                  .IsFloat = IsFloat,
                  .Greatest = PhiIsFirst != Inverted,
                  .LastOfEquals = Test.is(Op::FLessEqual) != Inverted,
                  .Signed = Type.Signed,
                  .Flags = Test.Flags},
                 IsFloat && Inverted && !Test.Flags.noNaNs()};
}

std::optional<Entry> entryOf(Graph &G, const Carried &Phi) {
  const std::optional<Update> Found = updateOf(G, Phi.Next, Phi);
  if (!Found || Phi.bits() > WordBits)
    return std::nullopt;
  Entry Sorted{Phi, Found->Value, {}, std::nullopt};
  for (Node *Mask : Found->Conditions) {
    if (!Mask->Recurrent) {
      Sorted.Conditions.insert(Mask);
      continue;
    }
    if (Sorted.Test)
      return std::nullopt;
    Sorted.Test = contestOf(Mask);
    if (!Sorted.Test)
      return std::nullopt;
  }
  if (Sorted.Test && Sorted.Test->DiffersOnNaN)
    Sorted.Conditions.remove_if([Term = Sorted.Test->Key.Term](Node *Mask) {
      return testsForNumber(Mask) && (*Mask)[0] == Term;
    });
  return Sorted;
}

bool fireTogether(const Entry &A, const Entry &B) {
  return A.Conditions.size() == B.Conditions.size() &&
         all_of(A.Conditions,
                [&](Node *Mask) { return B.Conditions.contains(Mask); }) &&
         (A.Test && B.Test ? A.Test->isLike(*B.Test) : !A.Test && !B.Test);
}

unsigned lanesFor(const Winner &Best) {
  unsigned Bits = HalfwordBits;
  if (Best.By)
    Bits = std::max(Bits, Best.startsNeutral()
                              ? Best.By->Term->Range.laneType().Bits
                              : laneWith(bitsOf(Best.By->Phi)));
  for (const Winner::Prize &Kept : Best.Prizes)
    if (Kept.InLanes)
      Bits = std::max(Bits, laneWith(bitsOf(Kept.Phi)));
  // A mask of words would have to be narrowed.
  const auto IsWide = [](const Node *N) {
    return N->Varying && N->Range.laneType().Bits > HalfwordBits;
  };
  return any_of(reachableFrom(Best.Condition), IsWide) ? WordBits : Bits;
}

std::optional<Winner> winnerOf(Graph &G, ArrayRef<Entry> Group) {
  Winner Best{G.constant(-1), std::nullopt, {}};
  for (Node *Mask : Group.front().Conditions)
    Best.Condition = G.bitAnd(Best.Condition, Mask);
  SmallSetVector<int, 2> Ties;
  for (const auto &[Phi, Value, Conditions, Test] : Group) {
    const bool IsKey = Test && Test->Self == Phi.Self;
    // Equal integers are the same, but the two zeros are not.
    if (Test && (!IsKey || Test->Key.IsFloat))
      Ties.insert(Test->Key.LastOfEquals);
    if (!IsKey)
      Best.Prizes.push_back({Phi.Phi, Value, !followsFromCounters(*Value)});
    else if (Value == Test->Key.Term->unwrapped(Phi.bits()))
      Best.By = Test->Key;
  }
  if (Group.front().Test.has_value() != Best.By.has_value() || Ties.size() > 1)
    return std::nullopt;
  if (Best.By && !Ties.empty())
    Best.By->LastOfEquals = Ties.front() != 0;
  Best.Bits = lanesFor(Best);
  return Best;
}

} // namespace

void separateWinners(Kernel &K) {
  SmallVector<SmallVector<Entry, 2>, 2> Groups;
  for (const Carried &Phi : K.Recurrences) {
    const std::optional<Entry> Found = entryOf(K.G, Phi);
    if (!Found)
      continue;
    auto *Group = find_if(Groups, [&](ArrayRef<Entry> Members) {
      return fireTogether(Members.front(), *Found);
    });
    (Group == Groups.end() ? Groups.emplace_back() : *Group).push_back(*Found);
  }
  for (const ArrayRef<Entry> Group : Groups) {
    const std::optional<Winner> Best = winnerOf(K.G, Group);
    if (!Best)
      continue;
    const auto IsMember = [&](const Node *N) {
      return any_of(Group, [&](const Entry &E) { return E.Phi.Self == N; });
    };
    const SmallVector<Carried, 2> Before = K.Recurrences;
    erase_if(K.Recurrences,
             [&](const Carried &Phi) { return IsMember(Phi.Self); });
    // The lanes do not know who is winning so far.
    if (any_of(reachableFrom(K.roots()), IsMember)) {
      K.Recurrences = Before;
      continue;
    }
    K.Winners.push_back(*Best);
    for (const Entry &Member : Group)
      K.DiffersOnNaN |= Member.Test && Member.Test->DiffersOnNaN;
  }
}

} // namespace cortune::plan
