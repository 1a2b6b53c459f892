#include "plan/ir/FloatRisks.h"

#include "plan/ir/graph/Floats.h"
#include "support/FloatStatus.h"
#include "target/Core.h"

#include <cmath>

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr int SmallestNormalExponent = -126;
constexpr int Precision = 24;

/// Every finite value is a multiple of 2^Quantum, and at most 2^Top in size.
/// Rounding keeps both true.
struct Grid {
  int Quantum;
  int Top;

  bool avoidsDenormals() const { return Quantum >= SmallestNormalExponent; }
  bool isExact() const {
    return Top - Quantum <= Precision && Top <= -SmallestNormalExponent;
  }
  Grid join(Grid Other) const {
    return {std::min(Quantum, Other.Quantum), std::max(Top, Other.Top)};
  }
};

/// Holds every float.
constexpr Grid AnyFloat{SmallestNormalExponent - Precision + 1, 128};

Grid gridOfConstant(Wide Pattern) {
  const auto Value = bit_cast<float>(static_cast<uint32_t>(Pattern));
  if (Value == 0 || !std::isfinite(Value))
    return {0, 0};
  int Exponent = 0;
  const auto Mantissa = static_cast<int64_t>(
      std::ldexp(std::frexp(std::abs(Value), &Exponent), Precision));
  const int Quantum = Exponent - Precision + int(trailingZeros(Mantissa));
  return {Quantum, isPowerOfTwo(Mantissa) ? Quantum : Exponent};
}

Grid gridOf(const Node &N, const DenseMap<const Node *, Grid> &Known) {
  const auto Operand = [&](unsigned Index) { return Known.at(N[Index]); };
  switch (N.Kind) {
  case Op::Constant:
    return gridOfConstant(N.value());
  case Op::ToFloat:
    return {0, int(N[0]->Range.size())};
  case Op::FAdd:
  case Op::FSub: {
    const Grid Both = Operand(0).join(Operand(1));
    return {Both.Quantum, std::min(Both.Top + 1, AnyFloat.Top)};
  }
  case Op::FMul:
    return {std::clamp(Operand(0).Quantum + Operand(1).Quantum,
                       AnyFloat.Quantum, AnyFloat.Top),
            std::clamp(Operand(0).Top + Operand(1).Top, AnyFloat.Quantum,
                       AnyFloat.Top)};
  case Op::FMin:
  case Op::FMax:
    return Operand(0).join(Operand(1));
  case Op::Select:
    return Operand(1).join(Operand(2));
  case Op::Wrap: // Of the sign: fabs.
    return N.Bits == FloatBits - 1 && !N.Signed ? Operand(0) : AnyFloat;
  case Op::Xor: // fneg.
    return N[1]->equals(powerOfTwo(FloatBits - 1)) ? Operand(0) : AnyFloat;
  default:
    return AnyFloat;
  }
}

bool runsOnNeon(const Node &N) {
  return N.isFloatOperation() && N.Scope && !N.is(Op::FDiv) && !N.is(Op::FSqrt);
}

/// A denormal lies on the same side of a normal number as zero does.
bool comparesWithNormal(const Node &N) {
  const auto IsNormal = [](const Node *Limit) {
    return Limit->isConstant() &&
           std::isnormal(bit_cast<float>(uint32_t(Limit->value())));
  };
  return is_contained({Op::FLess, Op::FLessEqual, Op::FEqual}, N.Kind) &&
         any_of(N.Operands, IsNormal);
}

} // namespace

unsigned FloatRisks::flags() const {
  return (Flushes ? guard::Flushed : 0) | (NaNs ? guard::InvalidOperation : 0) |
         (Overflows ? guard::Overflow : 0);
}

FloatRisks FloatRisks::of(const Kernel &K, const Function &F) {
  // A comparison raises a flag when it meets a NaN.
  FloatRisks Risks{.NaNs = K.DiffersOnNaN && any_of(K.Live, [](const Node *N) {
                             return N->is(Op::FLess) || N->is(Op::FLessEqual);
                           })};
  Risks.Doubts = K.Doubt != nullptr;
  Risks.Flushes = Risks.Overflows = K.DoubtsByChance;
  // In flush-to-zero mode ARMv8's vmaxnm flushes what a choice hands on.
  Risks.Flushes |=
      K.DiffersOnNaN && hasFeature(F, "fp-armv8") && !guard::mayFlush(F, {});
  for (const Winner &Best : K.Winners) {
    if (!Best.By || !Best.By->IsFloat)
      continue;
    Risks.Flushes |= !guard::mayFlush(F, Best.By->Flags);
    Risks.NaNs |= K.DiffersOnNaN;
  }
  DenseMap<const Node *, Grid> Grids;
  for (const Node *N : K.Live) {
    const Grid Result = Grids[N] = gridOf(*N, Grids);
    // The source rounds as the current mode says.
    Risks.Rounds |=
        N->is(Op::ToInteger) && roundingIn(*N) == Rounding::HalfEven;
    const auto MayBeDenormal = [&](const Node *Value) {
      return !Grids.at(Value).avoidsDenormals();
    };
    // Any other rounding takes a denormal to zero, flushed first or not.
    Risks.Flushes |=
        N->is(Op::ToInteger) && runsOnNeon(*N) &&
        is_contained({Rounding::Down, Rounding::Up}, roundingIn(*N)) &&
        MayBeDenormal((*N)[0]) && !guard::mayFlush(F, {});
    if (!runsOnNeon(*N) || N->is(Op::ToInteger) || comparesWithNormal(*N))
      continue;
    if (!N->is(Op::ToFloat) && !guard::mayFlush(F, N->Flags))
      Risks.Flushes |= (!N->isMask() && MayBeDenormal(N)) ||
                       any_of(N->Operands, MayBeDenormal);
    // Rounding down, x - x is -0.
    const bool MayCancel =
        (N->is(Op::FAdd) || N->is(Op::FSub)) && !N->Flags.noSignedZeros();
    if (!N->isMask() && !guard::isRelaxed(N->Flags))
      Risks.Rounds |= MayCancel || !Result.isExact();
  }
  return Risks;
}

} // namespace cortune::plan
