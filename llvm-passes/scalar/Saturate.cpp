// cortune-saturate: uses `ssat` and `usat` for clamps that have an offset.
//
// LLVM moves the addition of `clamp(x + 20, -128, 127)` outwards, giving
// `clamp(x, -148, 107) + 20`, and that takes two compares and two moves. Any
// clamp whose range has a power of two of values is shifted back here.
//
// Rust's `x as u8` becomes a conversion and `usat` too, in place of two
// comparisons of floats.

#include "support/PassContext.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsARM.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

struct Clamp {
  Value *Input = nullptr;
  const APInt *Low = nullptr;
  const APInt *High = nullptr;
};

std::optional<Clamp> clampAt(Instruction &I) {
  Clamp Found;
  const auto Input = m_Value(Found.Input);
  const auto Low = m_APInt(Found.Low);
  const auto High = m_APInt(Found.High);
  if (I.getType()->isIntegerTy(32) &&
      (match(&I, m_SMin(m_OneUse(m_SMax(Input, Low)), High)) ||
       match(&I, m_SMax(m_OneUse(m_SMin(Input, High)), Low)) ||
       (match(&I, m_UMin(m_OneUse(m_SMax(Input, Low)), High)) &&
        Found.Low->isNonNegative())) &&
      Found.Low->slt(*Found.High))
    return Found;
  return std::nullopt;
}

/// The instruction that adds a constant to \p Clamped, perhaps after narrowing
/// it, or else \p Clamped itself.
Instruction &lastStep(Instruction &Clamped, APInt &Added) {
  Instruction *Last = &Clamped;
  if (Last->hasOneUse() && isa<TruncInst>(Last->user_back()))
    Last = Last->user_back();
  const APInt *Offset = nullptr;
  if (!Last->hasOneUse() ||
      !match(Last->user_back(), m_AddLike(m_Specific(Last), m_APInt(Offset))))
    return Clamped;
  Added = Offset->sext(Added.getBitWidth());
  return *Last->user_back();
}

/// Returns the instruction that it made redundant, if any.
Instruction *rewrite(Instruction &I, const Clamp &Found,
                     const PassContext &Context) {
  const APInt Values = *Found.High - *Found.Low + 1;
  if (!Values.isPowerOf2()) {
    Context.declined(I, Reason::NoPattern, "its range is not a power of two");
    return nullptr;
  }
  const APInt Middle = *Found.Low + Values.lshr(1);
  // The code generator finds the clamps that have no offset.
  if (Found.Low->isZero() || Middle.isZero() || Found.Low->isMinSignedValue())
    return nullptr;

  APInt Added(Values.getBitWidth(), 0);
  Instruction &Last = lastStep(I, Added);
  const unsigned ResultBits = Last.getType()->getIntegerBitWidth();
  const bool Signed = (Middle + Added).trunc(ResultBits).isZero();
  const APInt Origin = Signed ? Middle : *Found.Low;
  if (Context.function().hasOptSize() &&
      !(Origin + Added).trunc(ResultBits).isZero())
    return nullptr;

  Context.applied(I, "Saturate", "clamps with one saturating instruction");
  IRBuilder<> Builder(&Last);
  Value *Back = Builder.getInt(-Origin);
  const bool MayWrap =
      computeOverflowForSignedAdd(Found.Input, Back, I.getDataLayout()) !=
      OverflowResult::NeverOverflows;
  Value *Shifted = MayWrap ? Builder.CreateBinaryIntrinsic(Intrinsic::sadd_sat,
                                                           Found.Input, Back)
                           : Builder.CreateAdd(Found.Input, Back);
  Value *Saturated = Builder.CreateIntrinsic(
      Signed ? Intrinsic::arm_ssat : Intrinsic::arm_usat,
      {Shifted, Builder.getInt32(Values.logBase2())});
  Last.replaceAllUsesWith(
      Builder.CreateAdd(Builder.CreateTrunc(Saturated, Last.getType()),
                        Builder.getInt((Origin + Added).trunc(ResultBits))));
  return &Last;
}

/// The VFP saturates to 32 bits by itself, and takes a NaN to zero.
bool widenCast(Instruction &I, const PassContext &Context) {
  constexpr unsigned WordBits = 32;
  Value *Number = nullptr;
  const bool Signed =
      match(&I, m_Intrinsic<Intrinsic::fptosi_sat>(m_Value(Number)));
  if ((!Signed &&
       !match(&I, m_Intrinsic<Intrinsic::fptoui_sat>(m_Value(Number)))) ||
      !(I.getType()->isIntegerTy(8) || I.getType()->isIntegerTy(16)))
    return false;
  Context.applied(I, "Cast", "casts with one saturating instruction");
  IRBuilder<> Builder(&I);
  Value *Word = Builder.CreateIntrinsic(Builder.getIntNTy(WordBits),
                                        Intrinsic::fptosi_sat, Number);
  Value *Saturated = Builder.CreateIntrinsic(
      Signed ? Intrinsic::arm_ssat : Intrinsic::arm_usat,
      {Word, Builder.getInt32(I.getType()->getIntegerBitWidth())});
  I.replaceAllUsesWith(Builder.CreateTrunc(Saturated, I.getType()));
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  SmallVector<WeakTrackingVH> Replaced;
  for (Instruction &I : instructions(Context.function()))
    if (widenCast(I, Context))
      Replaced.push_back(&I);
    else if (const auto Found = clampAt(I))
      if (Instruction *Old = rewrite(I, *Found, Context))
        Replaced.push_back(Old);
  if (Replaced.empty())
    return PreservedAnalyses::all();
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Replaced);
  return PreservedAnalyses::none().preserveSet<CFGAnalyses>();
}

const PassInfo Info("cortune-saturate",
                    "Uses ssat and usat for clamps that have an offset", {},
                    run);

} // namespace
} // namespace cortune
