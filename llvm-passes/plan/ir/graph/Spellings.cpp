// Recognises what programmers spell with conditions and bit tricks.
//
// Clamps have too many spellings to list:
//
//   (unsigned)x > 255 ? ~x >> 31 : x
//   (x + 0x8000U) & ~0xffff ? x >> 31 ^ 0x7fff : x
//   (x & ~16383) == 0 ? x >> 6 : x < 0 ? 0 : 255
//
// So none is listed. The expression is rebuilt with x confined to the ranges
// below, between and above the limits. It is a clamp if it then simplifies to
// the lower limit, to x and to the upper limit.

#include "plan/ir/graph/Spellings.h"

#include "plan/ir/graph/Rules.h"
#include "llvm/ADT/DenseMap.h"

using namespace llvm;

CORTUNE_EMBED_CONFIG(CortuneRespellRules, "rules/respell.rules");

namespace cortune::plan {
namespace {

constexpr unsigned MaxClampDepth = 8;

/// The rising function (x * Factor + Offset) >> Shift.
struct Ramp {
  Wide at(Wide X) const { return (X * Factor + Offset) >> Shift; }
  Node *of(Graph &G, Node *X) const {
    return G.shr(G.add(G.mul(X, Factor), Offset), Shift);
  }
  /// The least x for which the function reaches \p Level.
  Wide reaching(Wide Level) const {
    const Wide Needed = Level * powerOfTwo(Shift) - Offset;
    return Needed / Factor + (Needed % Factor > 0);
  }

  Wide Factor = 1;
  Wide Offset = 0;
  unsigned Shift = 0;
};

/// Tests whether an expression is the clamp of a ramp over Subject.
class ClampProof {
public:
  ClampProof(Graph &G, Node *Subject, Ramp Shape)
      : G(G), Subject(Subject), Shape(Shape) {}

  Node *prove(Node *Expression, IntType Type) {
    const Interval All = Subject->Range;
    const Node *Low = valueFor(Expression, G.constant(All.Lo), Type);
    const Node *High = valueFor(Expression, G.constant(All.Hi), Type);
    if (!Low || !High || !Low->isConstant() || !High->isConstant())
      return nullptr;
    const Interval Limits{Low->value(), High->value()};
    if (Limits.Lo >= Limits.Hi ||
        !Limits.within({Shape.at(All.Lo), Shape.at(All.Hi)}))
      return nullptr;

    // On a limit either branch may be taken, so those ranges stand apart.
    const Wide Ends[] = {All.Lo,
                         Shape.reaching(Limits.Lo),
                         Shape.reaching(Limits.Lo + 1),
                         Shape.reaching(Limits.Hi),
                         Shape.reaching(Limits.Hi + 1),
                         All.Hi + 1};
    const Node *const Wanted[] = {Low, Low, nullptr, High, High};
    for (const auto &[Index, Limit] : enumerate(Wanted)) {
      const Interval Part = All.meet({Ends[Index], Ends[Index + 1] - 1});
      if (Part.Lo > Part.Hi)
        continue;
      Node *X = G.unknown(Part);
      if (valueFor(Expression, X, Type) != (Limit ? Limit : Shape.of(G, X)))
        return nullptr;
    }
    return G.clamp(Shape.of(G, Subject), Limits);
  }

private:
  /// \p Expression as a \p Type, given that Subject is \p X.
  Node *valueFor(Node *Expression, Node *X, IntType Type) {
    Replaced.clear();
    Replaced[Subject] = X;
    Node *Inner = Subject;
    if (Subject->is(Op::Wrap)) {
      Inner = (*Subject)[0];
      const IntType Unsigned{Subject->Bits, false};
      X = Inner->fits(Unsigned)
              ? G.wrap(X, Unsigned)
              : G.add(X,
                      G.shl(G.unknown(Interval::unbounded()), Subject->Bits));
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
  Ramp Shape;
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

/// The ways to see \p Arm as a ramp, each over a deeper operand.
SmallVector<std::pair<Node *, Ramp>, 3> rampsOf(Node *Arm) {
  Ramp Shape;
  SmallVector<std::pair<Node *, Ramp>, 3> Ramps{{Arm, Shape}};
  if (Arm->is(Op::Shr) && Arm->Bits < WordBits) {
    Shape.Shift = Arm->Bits;
    Arm = (*Arm)[0];
    Ramps.emplace_back(Arm, Shape);
  }
  const auto [Term, Offset] = Arm->splitConstant();
  if (Term && Term->isScaled() && significantBits(Offset) < WidestLane &&
      (*Term)[1]->Range.within({2, lowMask(WordBits - 2)}))
    Ramps.emplace_back((*Term)[0],
                       Ramp{(*Term)[1]->value(), Offset, Shape.Shift});
  return Ramps;
}

Node *asClamp(Graph &G, Node *N, unsigned Bits) {
  SetVector<Node *> Arms;
  collectArms(N, Bits, Arms);
  for (Node *Arm : Arms)
    for (const auto &[Operand, Shape] : rampsOf(Arm))
      for (Node *Subject : readingsOf(G, Operand))
        for (const bool Signed : {false, true})
          if (Node *Clamp =
                  ClampProof(G, Subject, Shape).prove(N, {Bits, Signed}))
            return Clamp;
  return nullptr;
}

} // namespace

Node *isAmong(Graph &G, Node *N, ArrayRef<Wide> Values) {
  const IntType Lane{N->Range.laneType().Bits, false};
  Node *Any = G.constant(0);
  while (!Values.empty()) {
    size_t Run = 1;
    while (Run < Values.size() && Values[Run] == Values[0] + Wide(Run))
      ++Run;
    const Interval Part = N->Range.meet({Values[0], Values[0] + Wide(Run) - 1});
    Values = Values.drop_front(Run);
    if (Part.Lo == Part.Hi)
      Any = G.bitOr(Any, G.equal(N, G.constant(Part.Lo)));
    else if (Part.Lo < Part.Hi)
      Any = G.bitOr(Any, G.less(G.wrap(G.add(N, -Part.Lo), Lane),
                                G.constant(Part.Hi - Part.Lo + 1)));
  }
  return Any;
}

Node *respell(Graph &G, Node *N, unsigned Bits) {
  static const RuleSet Rules({CortuneRespellRules});
  Node *Found = Match(G, {{"Low", Bits}}).rewrite(Rules, *N);
  if (!Found && N->is(Op::Select) && Bits > 1)
    Found = asClamp(G, N, Bits);
  return Found ? Found : N;
}

Node *reverseBits(Graph &G, Node *N, unsigned Bits) {
  constexpr unsigned ByteBits = 8;
  N = G.wrap(N, {Bits, false});
  if (Bits > ByteBits)
    N = G.make({.Kind = Op::SwapBytes,
                .Operands = {N},
                .Bits = Bits,
                .Range = {0, lowMask(Bits)}});
  for (unsigned Width = ByteBits / 2; Width != 0; Width /= 2) {
    Node *Low = G.constant(lowMask(Bits) / (powerOfTwo(Width) + 1));
    N = G.bitOr(G.shl(G.bitAnd(N, Low), Width), G.bitAnd(G.shr(N, Width), Low));
  }
  return N;
}

} // namespace cortune::plan
