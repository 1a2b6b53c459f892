// cortune-narrow: computes in `float` what the source computes in `double`,
// where the result is the same in every rounding mode.
//
//   (float)(sample * (1.0 / 32768))     (float)(byte / 255.0)     (int)(x *
//   256.0)
//
// NEON has no doubles, so a constant without its `f` keeps a loop scalar. One
// operation on two floats may be rounded to double and then to float, as a
// double has more than twice the digits. Scaling by a power of two rounds
// nothing.

#include "support/PassContext.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/Local.h"

#include <cmath>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

constexpr unsigned FloatDigits = 24;
constexpr unsigned WordBits = 32;
/// An integer times such a power of two is a normal float.
constexpr int FarthestExponent = 64;

/// Emits a value as a float. It is not called until all of an expression is
/// known to allow that.
using Recipe = std::function<Value *(IRBuilder<> &)>;

/// The power of two in `X * 2^Exponent`, if \p V is that.
std::optional<int> scaleOf(Value *V, Value *&X) {
  const APFloat *Factor = nullptr;
  if (!match(V, m_FMul(m_Value(X), m_APFloat(Factor))))
    return std::nullopt;
  const int Exponent = Factor->getExactLog2();
  return Exponent >= -FarthestExponent && Exponent <= FarthestExponent
             ? std::optional(Exponent)
             : std::nullopt;
}

Recipe scaled(const Recipe &Number, int Exponent) {
  return [=](IRBuilder<> &Builder) {
    return Builder.CreateFMul(
        Number(Builder),
        ConstantFP::get(Builder.getFloatTy(), std::ldexp(1.0, Exponent)));
  };
}

/// For an integer of up to \p Digits, perhaps scaled.
Recipe fromInteger(Value *V, unsigned Digits) {
  Value *Whole = nullptr;
  const std::optional<int> Exponent = scaleOf(V, Whole);
  auto *Conversion = dyn_cast<CastInst>(Exponent ? Whole : V);
  if (!isa_and_nonnull<SIToFPInst, UIToFPInst>(Conversion))
    return nullptr;
  Value *Integer = Conversion->getOperand(0);
  const unsigned Width = Integer->getType()->getIntegerBitWidth();
  const unsigned Needed =
      isa<SIToFPInst>(Conversion)
          ? ComputeMaxSignificantBits(Integer, Conversion->getDataLayout()) - 1
          : computeKnownBits(Integer, Conversion->getDataLayout())
                .countMaxActiveBits();
  if (Width > WordBits || Needed > Digits)
    return nullptr;
  const Recipe Plain = [=](IRBuilder<> &Builder) {
    return Builder.CreateCast(Conversion->getOpcode(), Integer,
                              Builder.getFloatTy());
  };
  return Exponent ? scaled(Plain, *Exponent) : Plain;
}

/// For a double that a float holds exactly.
Recipe exactly(Value *V) {
  if (Value *Single = nullptr;
      match(V, m_FPExt(m_Value(Single))) && Single->getType()->isFloatTy())
    return [=](IRBuilder<> &) { return Single; };
  const APFloat *Fixed = nullptr;
  if (!match(V, m_APFloat(Fixed)))
    return fromInteger(V, FloatDigits);
  APFloat Single = *Fixed;
  bool IsRounded = true;
  Single.convert(APFloat::IEEEsingle(), APFloat::rmNearestTiesToEven,
                 &IsRounded);
  if (IsRounded || Single.isDenormal())
    return nullptr;
  return [=](IRBuilder<> &Builder) {
    return ConstantFP::get(Builder.getContext(), Single);
  };
}

/// For a double that is rounded to a float.
Recipe rounded(Value *V) {
  if (Recipe Converted = fromInteger(V, WordBits))
    return Converted;
  auto *Operation = dyn_cast<BinaryOperator>(V);
  if (!Operation || Operation->getOpcode() == Instruction::FRem)
    return nullptr;
  const Recipe Left = exactly(Operation->getOperand(0));
  const Recipe Right = exactly(Operation->getOperand(1));
  if (!Left || !Right)
    return nullptr;
  return [=](IRBuilder<> &Builder) {
    Value *First = Left(Builder);
    return Builder.CreateBinOpFMF(Operation->getOpcode(), First, Right(Builder),
                                  Operation);
  };
}

/// For a double that is cut to an integer. What overflows a float fits no
/// integer.
Recipe cut(Value *V) {
  Value *Unscaled = nullptr;
  const std::optional<int> Exponent = scaleOf(V, Unscaled);
  const Recipe Number = Exponent && *Exponent > 0 ? exactly(Unscaled) : nullptr;
  return Number ? scaled(Number, *Exponent) : nullptr;
}

PreservedAnalyses run(PassContext &Context) {
  SmallVector<WeakTrackingVH> Dead;
  for (Instruction &I : instructions(Context.function())) {
    const bool Rounds = isa<FPTruncInst>(I) && I.getType()->isFloatTy();
    if ((!Rounds && !isa<FPToSIInst, FPToUIInst>(I)) ||
        !I.getOperand(0)->getType()->isDoubleTy() ||
        !I.getOperand(0)->hasOneUse())
      continue;
    const Recipe Single =
        Rounds ? rounded(I.getOperand(0)) : cut(I.getOperand(0));
    if (!Single)
      continue;
    Context.applied(I, "Narrowed", "computes in float, with the same result");
    IRBuilder<> Builder(&I);
    Value *Result = Single(Builder);
    I.replaceAllUsesWith(Rounds
                             ? Result
                             : Builder.CreateCast(cast<CastInst>(I).getOpcode(),
                                                  Result, I.getType()));
    Dead.emplace_back(&I);
  }
  if (Dead.empty())
    return PreservedAnalyses::all();
  RecursivelyDeleteTriviallyDeadInstructions(Dead);
  return PreservedAnalyses::none().preserveSet<CFGAnalyses>();
}

const PassInfo Info("cortune-narrow",
                    "Computes in float what is the same as in double", {}, run);

} // namespace
} // namespace cortune
