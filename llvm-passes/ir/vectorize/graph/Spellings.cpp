// Recognises what programmers spell with conditions and bit tricks.
//
// Clamps have too many spellings to list:
//
//   (unsigned)x > 255 ? ~x >> 31 : x
//   (x + 0x8000U) & ~0xffff ? x >> 31 ^ 0x7fff : x
//   (x & ~16383) == 0 ? x >> 6 : x < 0 ? 0 : 255
//
// So none is listed. The expression is rebuilt with x confined to each of three
// ranges, and is a clamp if it then simplifies to the lower limit, to x and to
// the upper limit.

#include "ir/vectorize/graph/Spellings.h"

#include "llvm/ADT/DenseMap.h"

using namespace llvm;

namespace cortune::vectorize {
namespace {

constexpr unsigned MaxClampDepth = 8;

/// Tests whether an expression is clamp(Subject >> Shift).
class ClampProof {
public:
  ClampProof(Graph &G, Node *Subject, unsigned Shift)
      : G(G), Subject(Subject), Shift(Shift) {}

  Node *prove(Node *Expression, IntType Type) {
    const Interval All = Subject->Range;
    const Node *Low = valueFor(Expression, G.constant(All.Lo), Type);
    const Node *High = valueFor(Expression, G.constant(All.Hi), Type);
    if (!Low || !High || !Low->isConstant() || !High->isConstant() ||
        Low->value() >= High->value() ||
        !Interval{Low->value(), High->value()}.within(All >> Shift))
      return nullptr;

    const Interval Passed =
        All.meet({Low->value() * powerOfTwo(Shift),
                  High->value() * powerOfTwo(Shift) + lowMask(Shift)});
    const auto Gives = [&](Interval Part, const Node *Limit) {
      if (Part.Lo > Part.Hi)
        return true;
      Node *X = G.unknown(Part);
      return valueFor(Expression, X, Type) == (Limit ? Limit : G.shr(X, Shift));
    };
    // At the limits themselves, either branch may be the one taken.
    const Wide Step = powerOfTwo(Shift);
    const auto GivesLimit = [&](Interval Part, const Node *Limit) {
      return Gives(Part.meet(All), Limit);
    };
    if (!GivesLimit({All.Lo, Passed.Lo - 1}, Low) ||
        !GivesLimit({Passed.Lo, Low->value() * Step + Step - 1}, Low) ||
        !Gives({(Low->value() + 1) * Step, High->value() * Step - 1},
               nullptr) ||
        !GivesLimit({High->value() * Step, Passed.Hi}, High) ||
        !GivesLimit({Passed.Hi + 1, All.Hi}, High))
      return nullptr;
    return G.clamp(G.shr(Subject, Shift), {Low->value(), High->value()});
  }

private:
  /// \p Expression as a \p Type, given that Subject is \p X.
  Node *valueFor(Node *Expression, Node *X, IntType Type) {
    Replaced.clear();
    Replaced[Subject] = X;
    Node *Inner = Subject;
    if (Subject->is(Op::Wrap)) {
      Inner = (*Subject)[0];
      Node *Turns = G.unknown(Interval::unbounded());
      X = G.add(X, G.shl(Turns, Subject->Bits));
      Replaced[Inner] = X;
    }
    const auto [Term, Constant] = Inner->splitConstant();
    Replaced.try_emplace(Term, G.add(X, -Constant));
    Node *Result = substitute(Expression, 0);
    return Result ? G.wrap(Result, Type) : nullptr;
  }

  Node *substitute(Node *N, unsigned Depth) {
    if (N->isConstant())
      return N;
    if (Node *Known = Replaced.lookup(N))
      return Known;
    if (Depth == MaxClampDepth)
      return nullptr;
    SmallVector<Node *, 3> Operands;
    for (Node *Operand : N->Operands) {
      Operands.push_back(substitute(Operand, Depth + 1));
      if (!Operands.back())
        return nullptr;
    }
    Node *Result = G.rebuild(*N, Operands);
    return Replaced[N] = Result;
  }

  Graph &G;
  Node *Subject;
  unsigned Shift;
  DenseMap<Node *, Node *> Replaced;
};

/// The values that \p N may pass on unchanged.
void collectArms(Node *N, unsigned Bits, SetVector<Node *> &Arms,
                 unsigned Depth = 0) {
  if (N->is(Op::Select) && Depth < 2) {
    collectArms((*N)[1], Bits, Arms, Depth + 1);
    collectArms((*N)[2], Bits, Arms, Depth + 1);
  } else if (N->is(Op::Clamp)) {
    collectArms((*N)[0], Bits, Arms, Depth + 1);
  } else if (!N->isConstant() && !N->isMask()) {
    Arms.insert(N);
    Arms.insert(N->unwrapped(Bits));
  }
}

/// The ways in which the source may have read \p N as a number.
SetVector<Node *> readingsOf(Graph &G, Node *N) {
  SetVector<Node *> Readings;
  if (N->Range.laneType().Bits <= WidestLane)
    Readings.insert(N);
  for (unsigned Bits = NarrowestLane; Bits <= WidestLane; Bits *= 2)
    Readings.insert(G.wrap(N, {Bits, true}));
  return Readings;
}

Node *asClamp(Graph &G, Node *N, unsigned Bits) {
  SetVector<Node *> Arms;
  collectArms(N, Bits, Arms);
  for (Node *Arm : Arms) {
    SmallVector<std::pair<Node *, unsigned>, 2> Shapes{{Arm, 0}};
    if (Arm->is(Op::Shr) && Arm->Bits < WidestLane / 2)
      Shapes.emplace_back((*Arm)[0], Arm->Bits);
    for (const auto &[Unshifted, Shift] : Shapes)
      for (Node *Subject : readingsOf(G, Unshifted))
        for (const bool Signed : {false, true})
          if (Node *Clamp =
                  ClampProof(G, Subject, Shift).prove(N, {Bits, Signed}))
            return Clamp;
  }
  return nullptr;
}

/// Selects on A < B between A, B and their differences.
Node *asOrdering(Graph &G, Node *N, unsigned Bits) {
  Node *Mask = (*N)[0];
  if (!Mask->is(Op::Less))
    return nullptr;
  Node *A = (*Mask)[0];
  Node *B = (*Mask)[1];
  const auto Same = [&](Node *X, Node *Y) {
    return X->unwrapped(Bits) == Y->unwrapped(Bits);
  };
  const auto IsDifference = [&](Node *X, Node *From, Node *Taken) {
    X = X->unwrapped(Bits);
    return X->is(Op::Sub) && Same((*X)[0], From) && Same((*X)[1], Taken);
  };
  if (Same((*N)[1], A) && Same((*N)[2], B))
    return G.min(A, B);
  if (Same((*N)[1], B) && Same((*N)[2], A))
    return G.max(A, B);
  if (IsDifference((*N)[1], B, A) && IsDifference((*N)[2], A, B))
    return G.abs(G.sub(A, B));
  if (IsDifference((*N)[1], B, A) && (*N)[2]->equals(0))
    return G.max(G.sub(B, A), (*N)[2]);
  if ((*N)[1]->equals(0) && IsDifference((*N)[2], A, B))
    return G.max(G.sub(A, B), (*N)[1]);
  return nullptr;
}

/// (a & b) + ((a ^ b) >> 1) is the mean of a and b, rounded down.
Node *asMean(Graph &G, Node *Both, Node *Half) {
  if (Both->is(Op::And) && Half->is(Op::Shr) && Half->Bits == 1 &&
      (*Half)[0]->is(Op::Xor) && (*Half)[0]->Operands == Both->Operands)
    return G.shr(G.add((*Both)[0], (*Both)[1]), 1);
  return nullptr;
}

} // namespace

Node *respell(Graph &G, Node *N, unsigned Bits) {
  Node *Found = nullptr;
  if (N->is(Op::Select) && Bits > 1) {
    Found = asOrdering(G, N, Bits);
    if (!Found)
      Found = asClamp(G, N, Bits);
  } else if (N->is(Op::Add)) {
    Found = asMean(G, (*N)[0], (*N)[1]);
    if (!Found)
      Found = asMean(G, (*N)[1], (*N)[0]);
  }
  return Found ? Found : N;
}

} // namespace cortune::vectorize
