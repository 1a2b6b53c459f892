// Division as multiplication, after Granlund and Montgomery ("Division by
// invariant integers using multiplication") and Robison ("N-bit unsigned
// division via N-bit multiply-add"). The dividend's range picks the smallest
// multiplier, and with it the narrowest lanes.

#include "plan/ir/graph/Graph.h"

using namespace llvm;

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

} // namespace

Node *Graph::divideMagnitude(Node *A, Wide Divisor) {
  const Wide Largest = A->Range.Hi;
  const unsigned Bits = significantBits(Divisor);
  if (isPowerOfTwo(Divisor))
    return shr(A, Bits - 1);
  // 1/255 is 1/256 + 1/65536 + ..., and two terms do for 16 bits.
  if (isPowerOfTwo(Divisor + 1) && Largest < lowMask(2 * Bits)) {
    Node *Next = add(A, 1);
    return shr(add(Next, shr(Next, Bits)), Bits);
  }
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
  if (!A->Range.isSigned())
    return divideMagnitude(A, Divisor);
  Node *Negative = less(A, constant(0));
  if (isPowerOfTwo(Divisor)) {
    Node *Biased = add(A, bitAnd(Negative, constant(Divisor - 1)));
    // Only negative values get the bias, so none outgrows the lane.
    return shr(wrap(Biased, A->Range.join({0, Divisor - 1}).laneType()),
               significantBits(Divisor) - 1);
  }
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
