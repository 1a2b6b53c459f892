#include "plan/transform/Guess.h"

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

} // namespace

SmallVector<Guess, 3> guessSteps(const Footprint &Memory) {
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
    const SCEV *Factor = W.Step;
    const APInt *Scale = nullptr;
    const int64_t Unit =
        match(W.Step, m_scev_Mul(m_scev_APInt(Scale), m_SCEV(Factor)))
            ? Scale->getSExtValue()
            : 1;
    if (!Scale)
      Factor = W.Step;
    if (const auto *Cast = dyn_cast<SCEVIntegralCastExpr>(Factor))
      Factor = Cast->getOperand();
    const auto *Unknown = dyn_cast<SCEVUnknown>(Factor);
    // Steps that the code works out, or that go down columns, are pitches.
    if (!Unknown || Unit <= 0 || W.High <= W.Low ||
        !isa<Argument, LoadInst>(Unknown->getValue()) ||
        Unknown->getType()->getIntegerBitWidth() < NarrowestLane ||
        SCEVExprContains(W.Start, GoesAlongRow))
      return {};
    SmallVector<int64_t, 3> Steps = likelySteps(W);
    erase_if(Steps, [&](int64_t Step) {
      return Step % Unit != 0 || Step / Unit > MaxInterleave;
    });
    if (Guesses.empty())
      Guesses.resize(Steps.size());
    Guesses.truncate(std::min(Guesses.size(), Steps.size()));
    if (Guesses.empty())
      return {};
    for (const auto &[Each, Step] : zip_first(Guesses, Steps))
      Each.try_emplace(
          Unknown->getValue(),
          ConstantInt::get(cast<IntegerType>(Unknown->getType()), Step / Unit));
  }
  return Guesses;
}

} // namespace cortune::plan
