#include "plan/transform/Guess.h"

#include "analysis/SeenSteps.h"
#include "llvm/Analysis/ScalarEvolutionPatternMatch.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// In bytes: elements side by side, stereo, or pixels of three or four bytes.
SmallVector<int64_t, 3> likelySteps(const Walk &W) {
  constexpr int64_t Rgb = 3;
  constexpr int64_t Rgba = 4;
  // References far apart are to several arrays of one struct.
  const int64_t Bytes = W.References[0].Bytes;
  const int64_t Span =
      W.High - W.Low > MaxInterleave * Bytes ? Bytes : W.High - W.Low;
  if (Bytes > 1)
    return Span == Bytes ? SmallVector<int64_t, 3>{Span, 2 * Span}
                         : SmallVector<int64_t, 3>{Span};
  if (Span == 1)
    return {1, Rgb, Rgba};
  return Span <= Rgba ? SmallVector<int64_t, 3>{Rgb, Rgba}
                      : SmallVector<int64_t, 3>{Span};
}

/// A step that is a number of bytes times a value.
struct ScaledStep {
  static std::optional<ScaledStep> of(const Walk &W) {
    using namespace SCEVPatternMatch;
    const SCEV *Factor = nullptr;
    const APInt *Scale = nullptr;
    const bool IsScaled =
        match(W.Step, m_scev_Mul(m_scev_APInt(Scale), m_SCEV(Factor)));
    if (!IsScaled)
      Factor = W.Step;
    if (const auto *Cast = dyn_cast<SCEVIntegralCastExpr>(Factor))
      Factor = Cast->getOperand();
    const auto *Unknown = dyn_cast<SCEVUnknown>(Factor);
    const int64_t Unit = IsScaled ? Scale->getSExtValue() : 1;
    if (!Unknown || Unit <= 0 || W.High <= W.Low ||
        !Unknown->getType()->isIntegerTy() ||
        Unknown->getType()->getIntegerBitWidth() < NarrowestLane)
      return std::nullopt;
    return ScaledStep{Unknown->getValue(), Unit};
  }

  bool canBe(int64_t Bytes) const {
    return Bytes % Unit == 0 && std::abs(Bytes / Unit) <= MaxInterleave;
  }
  void suppose(int64_t Bytes, Guess &Into) const {
    Into.try_emplace(
        Factor, ConstantInt::getSigned(cast<IntegerType>(Factor->getType()),
                                       Bytes / Unit));
  }

  Value *Factor;
  int64_t Unit;
};

/// The steps that a profile has seen; empty if it has seen none that is short.
Guess seenSteps(const Footprint &Memory) {
  Guess Seen;
  for (const Walk &W : Memory.Walks)
    if (const std::optional<ScaledStep> Step = ScaledStep::of(W))
      for (const Reference &Each : W.References)
        if (const std::optional<int64_t> Bytes = seenStep(*Each.Inst);
            Bytes && !Each.InInnerLoop && Step->canBe(*Bytes))
          Step->suppose(*Bytes, Seen);
  return Seen;
}

SmallVector<Guess, 3> usualSteps(const Footprint &Memory) {
  using namespace SCEVPatternMatch;
  const auto GoesAlongRow = [](const SCEV *Part) {
    return Part->getType()->isPointerTy() &&
           match(Part, m_scev_AffineAddRec(m_SCEV(), m_SCEVConstant()));
  };
  SmallVector<Guess, 3> Guesses;
  for (const Walk &W : Memory.Walks) {
    // A vector that each row meets again makes this a matrix, of any width.
    if (W.stride() == 0 && !W.InnerSteps.empty())
      return {};
    if (W.stride())
      continue;
    // Steps that the code works out, or that go down columns, are pitches.
    const std::optional<ScaledStep> Step = ScaledStep::of(W);
    if (!Step || !isa<Argument, LoadInst>(Step->Factor) ||
        SCEVExprContains(W.Start, GoesAlongRow))
      return {};
    SmallVector<int64_t, 3> Steps = likelySteps(W);
    erase_if(Steps, [&](int64_t Bytes) { return !Step->canBe(Bytes); });
    if (Guesses.empty())
      Guesses.resize(Steps.size());
    Guesses.truncate(std::min(Guesses.size(), Steps.size()));
    if (Guesses.empty())
      return {};
    for (const auto &[Each, Bytes] : zip_first(Guesses, Steps))
      Step->suppose(Bytes, Each);
  }
  return Guesses;
}

} // namespace

SmallVector<Guess, 3> guessSteps(const Footprint &Memory) {
  SmallVector<Guess, 3> Guesses = usualSteps(Memory);
  // Another input may take one of the usual steps, so those stay.
  const Guess Seen = seenSteps(Memory);
  const auto IsSeen = [&](const Guess &Usual) { return equal(Usual, Seen); };
  if (!Seen.empty() && none_of(Guesses, IsSeen))
    Guesses.insert(Guesses.begin(), Seen);
  return Guesses;
}

} // namespace cortune::plan
