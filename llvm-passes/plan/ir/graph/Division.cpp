// Division as multiplication, after Granlund and Montgomery ("Division by
// invariant integers using multiplication") and Robison ("N-bit unsigned
// division via N-bit multiply-add"). The dividend's range picks the smallest
// multiplier, and with it the narrowest lanes.

#include "plan/ir/graph/Rules.h"

using namespace llvm;

CORTUNE_EMBED_CONFIG(CortuneDivideRules, "rules/divide.rules");

namespace cortune::plan {
namespace {

constexpr unsigned WidestDividend = 32;

struct Reciprocal {
  Wide Multiplier;
  unsigned Shift;
};

/// The smallest multiplier, rounded up or down, that errs by less than one part
/// in \p Largest.
Reciprocal reciprocal(Wide Divisor, Wide Largest, bool RoundUp) {
  for (unsigned Shift = significantBits(Divisor);; ++Shift) {
    const Wide Multiplier = powerOfTwo(Shift) / Divisor + RoundUp;
    const Wide Error = magnitude(Multiplier * Divisor - powerOfTwo(Shift));
    if (Error * Largest < powerOfTwo(Shift))
      return {Multiplier, Shift};
  }
}

Node *withoutMultiplying(Graph &G, Node *A, Wide Divisor) {
  static const RuleSet Rules({CortuneDivideRules});
  Node Quotient{.Kind = Op::Divide, .Operands = {A, G.constant(Divisor)}};
  return Match(G, {}).rewrite(Rules, Quotient);
}

} // namespace

Node *Graph::divideMagnitude(Node *A, Wide Divisor) {
  if (Node *Quotient = withoutMultiplying(*this, A, Divisor))
    return Quotient;
  const Wide Largest = A->Range.Hi;
  const Reciprocal Up = reciprocal(Divisor, Largest, /*RoundUp=*/true);
  const Reciprocal Down = reciprocal(Divisor, Largest + 1, /*RoundUp=*/false);
  const Wide LaneMax = A->Range.laneType().max();
  if (Up.Multiplier > LaneMax && Down.Multiplier <= LaneMax)
    return shr(add(mul(A, Down.Multiplier), Down.Multiplier), Down.Shift);
  return shr(mul(A, Up.Multiplier), Up.Shift);
}

Node *Graph::divideByConstant(Node *A, Wide Divisor) {
  if (Divisor < 0)
    return negate(divideByConstant(A, -Divisor));
  if (!A->Range.isSigned() || isPowerOfTwo(Divisor))
    return divideMagnitude(A, Divisor);
  Node *Negative = less(A, constant(0));
  const Reciprocal Up =
      reciprocal(Divisor, std::max(-A->Range.Lo, A->Range.Hi), true);
  if (Up.Multiplier <= A->Range.laneType().max())
    return sub(shr(mul(A, Up.Multiplier), Up.Shift), Negative);
  return sub(bitXor(divideMagnitude(abs(A), Divisor), Negative), Negative);
}

Node *Graph::divide(Node *A, Node *B) {
  if (B->isConstant()) {
    const bool IsShift = isPowerOfTwo(magnitude(B->value()));
    const Interval Both = A->Range.join(B->Range);
    if (B->equals(0) || (!IsShift && Both.size() > WidestDividend))
      return nullptr;
    Node *Quotient = divideByConstant(A, B->value());
    const auto [Least, Most] =
        std::minmax({A->Range.Lo / B->value(), A->Range.Hi / B->value()});
    Quotient->Range = Quotient->Range.meet({Least, Most});
    return Quotient;
  }

  Node *Dividend = abs(A);
  // A lane that the source skips may hold a zero.
  Node *Divisor = max(abs(B), constant(1));
  constexpr IntType Halfword{16, false};
  if (!Dividend->fits(Halfword) || !Divisor->fits(Halfword))
    return nullptr;
  Node *Quotient = make({.Kind = Op::Divide,
                         .Operands = {Dividend, Divisor},
                         .Range = {0, Dividend->Range.Hi / Divisor->Range.Lo}});
  Node *Negative = bitXor(less(A, constant(0)), less(B, constant(0)));
  return select(Negative, negate(Quotient), Quotient);
}

Node *Graph::remainder(Node *A, Node *B) {
  Node *Quotient = divide(A, B);
  if (!Quotient)
    return nullptr;
  Node *Remainder = sub(A, mul(Quotient, B));
  if (B->isConstant()) {
    const Wide Largest = magnitude(B->value()) - 1;
    Remainder->Range =
        Remainder->Range.meet({A->Range.isSigned() ? -Largest : 0, Largest});
  }
  return Remainder;
}

} // namespace cortune::plan
