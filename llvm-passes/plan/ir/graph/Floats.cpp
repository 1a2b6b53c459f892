#include "plan/ir/graph/Floats.h"

#include <cmath>

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr IntType Pattern{FloatBits, false};
constexpr IntType Word{FloatBits, true};
constexpr unsigned FractionBits = 23;
/// Added to a pattern, this doubles the float.
constexpr Wide ExponentUnit = powerOfTwo(FractionBits);
/// Every float of this size is an integer.
constexpr float Whole = 0x1p23F;
/// Each doubles the eight bits of an estimate.
constexpr unsigned NewtonSteps = 2;

Wide patternOf(float Value) { return bit_cast<uint32_t>(Value); }

} // namespace

Node *Floats::apply(Op Kind, ArrayRef<Node *> Operands) {
  Node Draft{.Kind = Kind, .Flags = Flags, .Range = Interval::of(Pattern)};
  for (Node *Operand : Operands)
    Draft.Operands.push_back(Kind == Op::ToFloat ? Operand
                                                 : G.wrap(Operand, Pattern));
  if (Kind == Op::FLess || Kind == Op::FLessEqual || Kind == Op::FEqual)
    Draft.Range = {-1, 0};
  return G.make(std::move(Draft));
}

Node *Floats::constant(float Value) { return G.constant(patternOf(Value)); }

Node *Floats::toInteger(Node *X, bool Signed, bool Saturates) {
  return G.make({.Kind = Op::ToInteger,
                 .Operands = {G.wrap(X, Pattern)},
                 .Bits = Saturates ? FloatBits : 0,
                 .Signed = Signed,
                 .Range = Interval::of({FloatBits, Signed})});
}

Node *Floats::isNumber(Node *X) {
  return G.less(magnitude(X), G.constant(patternOf(INFINITY) + 1));
}

/// True also for infinities and NaNs.
Node *Floats::isWhole(Node *X) {
  return G.less(G.constant(patternOf(Whole) - 1), magnitude(X));
}

/// The sum has no bits for a fraction. A zero may lose its sign.
Node *Floats::nearestEven(Node *X) {
  Node *Shift =
      G.select(isWhole(X), G.constant(0), G.bitOr(sign(X), constant(Whole)));
  return apply(Op::FSub, {apply(Op::FAdd, {X, Shift}), Shift});
}

// Patterns are compared as integers, which flushes no denormal.
Node *Floats::roundToInteger(Node *X, Rounding Way) {
  X = G.wrap(X, Pattern);
  if (ConvertsEveryWay && Way != Rounding::TowardsZero)
    return G.make({.Kind = Op::ToInteger,
                   .Operands = {X},
                   .Bits = FloatBits,
                   .Signed = true,
                   .Offset = int64_t(Way),
                   .Range = Interval::of(Word)});
  if (Way == Rounding::HalfEven)
    return toInteger(nearestEven(X), /*Signed=*/true, /*Saturates=*/true);
  if (Way == Rounding::HalfAway) {
    Node *Twice = toInteger(G.add(magnitude(X), ExponentUnit), false, true);
    Node *Negative = G.shr(G.wrap(X, Word), FloatBits - 1);
    return G.wrap(
        G.sub(G.bitXor(G.shr(G.add(Twice, 1), 1), Negative), Negative), Word);
  }
  Node *Cut = toInteger(X, /*Signed=*/true, /*Saturates=*/true);
  Node *Back = apply(Op::ToFloat, Cut);
  if (Way == Rounding::Down)
    Cut = G.add(Cut, G.less(G.bitOr(Back, G.constant(FloatSign)), X));
  else if (Way == Rounding::Up)
    Cut = G.sub(Cut, G.less(magnitude(Back), G.wrap(X, Word)));
  return G.wrap(Cut, Word);
}

Node *Floats::roundToLong(Node *X, Rounding Way) {
  return ConvertsEveryWay || Way == Rounding::HalfEven
             ? roundToInteger(X, Way)
             : G.select(isWhole(X), roundToInteger(X, Rounding::TowardsZero),
                        roundToInteger(X, Way));
}

Node *Floats::round(Node *X, Rounding Way) {
  if (Way == Rounding::HalfEven)
    return G.bitOr(nearestEven(X), sign(X));
  return G.select(isWhole(X), X,
                  G.bitOr(apply(Op::ToFloat, roundToInteger(X, Way)), sign(X)));
}

Node *Floats::quotientByProducts(Node *Dividend, Node *Divisor) {
  constexpr unsigned MostBits = 12;
  if (!Dividend->is(Op::ToFloat) || !Divisor->isConstant() ||
      (*Dividend)[0]->Range.size() > MostBits)
    return nullptr;
  const Interval Range = (*Dividend)[0]->Range;
  const auto By = bit_cast<float>(static_cast<uint32_t>(Divisor->value()));
  // Its product with the dividend is exact.
  const auto High = bit_cast<float>(
      static_cast<uint32_t>(patternOf(1 / By) & ~lowMask(Range.size())));
  const auto Low = static_cast<float>(1.0 / By - High);
  if (!std::isnormal(High) || !std::isnormal(Low))
    return nullptr;
  for (Wide Each = Range.Lo; Each <= Range.Hi; ++Each) {
    const auto X = static_cast<float>(Each);
    // No compiler may fuse this product with the sum.
    const volatile float Rest = X * Low;
    // Under -ffp-contract=fast the code generator may.
    if (patternOf(X * High + Rest) != patternOf(X / By) ||
        patternOf(std::fma(X, Low, X * High)) != patternOf(X / By))
      return nullptr;
  }
  return apply(Op::FAdd, {times(Dividend, constant(High)),
                          times(Dividend, constant(Low))});
}

/// Within 2^-22 of 1 / X.
Node *Floats::inverse(Node *X) {
  if (!X->Scope)
    return apply(Op::FDiv, {constant(1), X});
  Node *Guess = apply(Op::FInverse, X);
  for (unsigned Step = 0; Step < NewtonSteps; ++Step)
    Guess = times(Guess, apply(Op::FInverseStep, {X, Guess}));
  return Guess;
}

/// Within 2^-21 of 1 / sqrt(X), but finite for +0.
Node *Floats::inverseRoot(Node *X) {
  X = G.max(G.wrap(X, Pattern), G.constant(ExponentUnit));
  Node *Guess = apply(Op::FInverseRoot, X);
  for (unsigned Step = 0; Step < NewtonSteps; ++Step)
    Guess = times(Guess, apply(Op::FInverseRootStep, {times(X, Guess), Guess}));
  return Guess;
}

Node *Floats::roughQuotient(Node *Dividend, Node *Divisor) {
  return times(Dividend, inverse(Divisor));
}

Node *Floats::roughRoot(Node *Square) {
  return times(Square, inverseRoot(magnitude(Square)));
}

/// Minuend - A * B, where null stands for zero.
Node *Floats::less(Node *Minuend, Node *A, Node *B) {
  return A && B ? apply(Op::FSub, {Minuend, times(A, B)}) : Minuend;
}

/// Two floats of twelve bits at most that add up to \p X, so that products of
/// such are exact.
std::pair<Node *, Node *> Floats::halves(Node *X) {
  constexpr unsigned LowBits = 12;
  Node *High =
      G.shl(G.shr(G.add(X, powerOfTwo(LowBits - 1)), LowBits), LowBits);
  return {High, High == X ? nullptr : apply(Op::FSub, {X, High})};
}

/// Guess + Missing * Scale, where \p Missing may be off by 2^-20 of itself.
/// Rounding never falls as its input rises. So if too little and too much give
/// the same float, that is the right one.
Refined Floats::corrected(Node *Guess, Node *Missing, float Scale) {
  constexpr float Margin = 0x1p-19F;
  const auto With = [&](float Share) {
    return apply(Op::FAdd, {Guess, times(Missing, constant(Scale * Share))});
  };
  Node *Under = With(1 - Margin);
  return {Under, G.bitNot(apply(Op::FEqual, {Under, With(1 + Margin)}))};
}

// Each difference but the last is exact. An infinite operand ends in a NaN.
Refined Floats::quotient(Node *Dividend, Node *Divisor) {
  Node *Guess = roughQuotient(Dividend, Divisor);
  const auto [GuessHigh, GuessLow] = halves(Guess);
  const auto [High, Low] = halves(Divisor);
  Node *Residue = less(less(Dividend, GuessHigh, High), GuessHigh, Low);
  Residue = less(less(Residue, GuessLow, High), GuessLow, Low);
  Refined Result = corrected(Guess, times(Residue, inverse(Divisor)), 1);
  // The VFP works on an invariant outside the guard, and may flush unseen.
  if (Node *Size = magnitude(Divisor); !Divisor->Scope)
    Result.Doubt =
        G.bitOr(Result.Doubt, G.bitOr(G.less(Size, constant(0x1p-100F)),
                                      G.less(constant(0x1p126F), Size)));
  // The sum of two zeros may have lost the sign.
  Result.Value = G.add(G.shl(G.shr(Guess, FloatBits - 1), FloatBits - 1),
                       magnitude(Result.Value));
  return Result;
}

Refined Floats::root(Node *Square) {
  Node *Inverse = inverseRoot(Square);
  Node *Guess = times(Square, Inverse);
  const auto [High, Low] = halves(Guess);
  Node *Residue = less(Square, High, High);
  Residue = less(less(Residue, G.add(High, ExponentUnit), Low), Low, Low);
  return corrected(Guess, times(Residue, Inverse), 0.5F);
}

} // namespace cortune::plan
