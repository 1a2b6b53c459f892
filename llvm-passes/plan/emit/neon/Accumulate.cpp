#include "plan/emit/neon/Accumulate.h"

#include "plan/emit/neon/Carries.h"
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

} // namespace

Registers accumulate(Lowering &L, const Reduction &Total, unsigned Sharers,
                     function_ref<Value *(Type *)> Open) {
  const unsigned Bits = Total.Type.Bits;
  Node *Term = Total.Term->unwrapped(Bits);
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

} // namespace cortune::plan
