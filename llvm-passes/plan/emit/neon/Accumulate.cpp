#include "plan/emit/neon/Accumulate.h"

#include "plan/emit/neon/Carries.h"
#include "plan/ir/graph/Shifted.h"
#include "llvm/IR/IntrinsicsARM.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Accumulators that hide the latency of a quick and of a slow instruction.
constexpr unsigned FewAccumulators = 2;
constexpr unsigned ManyAccumulators = 4;

Type *doubled(Neon &Ops, const Value *Part) {
  return Ops.type(2 * Part->getType()->getScalarSizeInBits(),
                  lanesOf(Part) / 2);
}

Value *addPairs(Neon &Ops, Value *Total, Value *Part, bool Signed) {
  using namespace Intrinsic;
  Type *Result = doubled(Ops, Part);
  if (!Total)
    return Ops.Builder.CreateIntrinsic(
        Result, Signed ? arm_neon_vpaddls : arm_neon_vpaddlu, Part);
  return Ops.Builder.CreateIntrinsic(
      Result, Signed ? arm_neon_vpadals : arm_neon_vpadalu, {Total, Part});
}

/// Sums the lanes of \p Terms, each within \p Range, into lanes of \p Bits.
Registers condense(Neon &Ops, Pack Terms, Interval Range, unsigned Bits) {
  const bool Signed = Range.isSigned();
  for (;;) {
    // A plain add is twice as quick, where the lanes have room for it.
    while (Terms.Parts.size() > 1 &&
           (Range + Range).fits({Terms.Bits, Signed})) {
      const unsigned Half = Terms.Parts.size() / 2;
      for (unsigned Index = 0; Index < Half; ++Index)
        Terms.Parts[Index] = Ops.Builder.CreateAdd(Terms.Parts[Index],
                                                   Terms.Parts[Index + Half]);
      Terms.Parts.truncate(Half);
      Range = Range + Range;
    }
    if (Terms.Bits == Bits)
      return Terms.Parts;
    Value *Sum = nullptr;
    for (Value *Part : Terms.Parts)
      Sum = addPairs(Ops, Sum, Part, Signed);
    const Wide Summands = 2 * Wide(Terms.Parts.size());
    Range = Range * Interval{Summands, Summands};
    Terms = {{Sum}, 2 * Terms.Bits};
  }
}

/// A sum need not know which bytes belong to one word.
Pack onesByByte(Lowering &L, Node *Word) {
  Registers Parts = L.lower(Word, L.typeFor(Word->Range).Bits).Parts;
  for (Value *&Part : Parts)
    Part = L.Ops.Builder.CreateUnaryIntrinsic(
        Intrinsic::ctpop,
        L.Ops.Builder.CreateBitCast(
            Part, L.Ops.type(NarrowestLane, bitsIn(Part) / NarrowestLane)));
  return {Parts, NarrowestLane};
}

/// \p Factor as narrow lanes plus an invariant, if it is that.
std::optional<Shifted> asShifted(Lowering &L, Node *Factor) {
  for (const Shifted Parts :
       {Shifted{Factor->unwrapped(WordBits), L.G.constant(0)},
        Shifted::of(L.G, Factor)})
    if (Parts.Lanes->Varying && L.workBits(Parts.Lanes, WordBits) < WordBits)
      return Parts;
  return std::nullopt;
}

/// As many lanes of \p V as \p Sum has, padded with zeros.
Value *fitted(IRBuilder<> &Builder, Value *V, const Value *Sum) {
  const unsigned Kept = std::min(lanesOf(V), lanesOf(Sum));
  auto Mask = to_vector(seq<int>(int(Kept)));
  Mask.resize(lanesOf(Sum), int(lanesOf(V)));
  return Builder.CreateShuffleVector(V, Constant::getNullValue(V->getType()),
                                     Mask);
}

Value *invariantFor(const Value *Sum, Lowering &L, Node *Invariant) {
  return fitted(L.Ops.Builder, L.lower(Invariant, WordBits).Parts[0], Sum);
}

/// Adds to \p Sum all lanes of \p Narrow, times \p Factor.
Value *addScaled(Lowering &L, Value *Sum, Node *Narrow, Node *Factor) {
  IRBuilder<> &Builder = L.Ops.Builder;
  Value *Scale = invariantFor(Sum, L, Factor);
  Registers Parts =
      condense(L.Ops, L.lower(Narrow, L.workBits(Narrow, WordBits)),
               Narrow->Range, WordBits);
  // A factor can need wider lanes than the product, as in 128 * -1.
  if (lanesOf(Parts[0]) > lanesOf(Sum))
    Parts = L.Ops.halves(Parts);
  for (Value *Part : Parts)
    Sum = Builder.CreateAdd(
        Sum, Builder.CreateMul(fitted(Builder, Part, Sum), Scale));
  return Sum;
}

Registers accumulate(Lowering &L, const Reduction &Total, Node *Term,
                     unsigned Sharers, function_ref<Value *(Type *)> Open) {
  const unsigned Bits = Total.Type.Bits;
  Neon &Ops = L.Ops;
  Registers Sums;
  const auto Spread = [&](const Registers &Parts, unsigned Most, Type *Lanes,
                          function_ref<Value *(Value *, Value *)> Add) {
    Most = divideCeil(Most, Sharers);
    for (const auto &[Index, Part] : enumerate(Parts)) {
      if (Index < Most)
        Sums.push_back(Open(Lanes));
      Sums[Index % Most] = Add(Sums[Index % Most], Part);
    }
    return Sums;
  };

  const unsigned Work = L.workBits(Term, Bits);
  if (Total.Kind == Op::Add && Work < Bits) {
    const Registers Parts =
        Term->is(Op::CountOnes)
            ? condense(Ops, onesByByte(L, (*Term)[0]), {0, NarrowestLane},
                       Bits / 2)
            : condense(Ops, L.lower(Term, Work), Term->Range, Bits / 2);
    return Spread(Parts, ManyAccumulators, doubled(Ops, Parts[0]),
                  [&](Value *Sum, Value *Part) {
                    return addPairs(Ops, Sum, Part, Term->Range.isSigned());
                  });
  }

  const bool OnFloats = Total.Kind == Op::FAdd || Total.isFloatExtreme();
  const Pack Terms = L.lower(Term, Bits);
  return Spread(Terms.Parts, OnFloats ? ManyAccumulators : FewAccumulators,
                Terms.Parts[0]->getType(), [&](Value *Sum, Value *Part) {
                  return combine(Ops.Builder, Total.Kind, Total.Type.Signed,
                                 Sum, Part);
                });
}

} // namespace

Registers accumulate(Lowering &L, const Reduction &Total, const Kernel &K,
                     function_ref<Value *(Type *)> Open) {
  Node *Term = Total.Term->unwrapped(Total.Type.Bits);
  const unsigned Sharers = K.Reductions.size();
  const bool IsProduct = K.Way.MultipliesOut && Total.sumsShiftedProducts();
  const auto A = IsProduct ? asShifted(L, (*Term)[0]) : std::nullopt;
  const auto B = IsProduct ? asShifted(L, (*Term)[1]) : std::nullopt;
  const auto IsOffset = [](const Shifted &Factor) {
    return !Factor.Offset->equals(0);
  };
  if (!A || !B || (!IsOffset(*A) && !IsOffset(*B)))
    return accumulate(L, Total, Term, Sharers, Open);

  Registers Sums =
      accumulate(L, Total, L.G.mul(A->Lanes, B->Lanes), Sharers, Open);
  if (IsOffset(*A))
    Sums.front() = addScaled(L, Sums.front(), B->Lanes, A->Offset);
  if (IsOffset(*B))
    Sums.back() = addScaled(L, Sums.back(), A->Lanes, B->Offset);
  if (IsOffset(*A) && IsOffset(*B)) {
    const IntType Word{WordBits, true};
    Node *Both = L.G.wrap(
        L.G.mul(L.G.wrap(A->Offset, Word), L.G.wrap(B->Offset, Word)), Word);
    Node *PerLane = L.G.mul(Both, L.Ops.Lanes / lanesOf(Sums.back()));
    Sums.back() = L.Ops.Builder.CreateAdd(
        Sums.back(), invariantFor(Sums.back(), L, PerLane));
  }
  return Sums;
}

} // namespace cortune::plan
