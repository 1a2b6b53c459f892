// cortune-clamp: rewrites the branch-free spellings of a clamp as min and max.
//
//   x & ~255 ? -x >> 31 : x         and         !(x & ~255) ? x : x < 0 ? 0 :
//   255
//
// both become `min(max(x, 0), 255)`, which is one `usat`, and which the
// vectoriser knows. No spelling is matched: a choice is a clamp if it gives `x`
// within a range, and the nearer end of the range on either side of it.

#include "support/PassContext.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

/// What \p V can be while \p Input lies in \p Range.
ConstantRange rangeOf(Value *V, Value *Input, const ConstantRange &Range,
                      unsigned Depth = 5) {
  if (V == Input)
    return Range;
  if (const auto *Number = dyn_cast<ConstantInt>(V))
    return {Number->getValue()};
  const unsigned Bits = V->getType()->getIntegerBitWidth();
  const auto *I = dyn_cast<Instruction>(V);
  if (!I || Depth == 0 ||
      !isa<CastInst, BinaryOperator, ICmpInst, SelectInst>(I) ||
      !I->getOperand(0)->getType()->isIntegerTy())
    return ConstantRange::getFull(Bits);
  const auto Operand = [&](unsigned Index) {
    return rangeOf(I->getOperand(Index), Input, Range, Depth - 1);
  };
  const ConstantRange First = Operand(0);
  if (const auto *Cast = dyn_cast<CastInst>(I))
    return First.castOp(Cast->getOpcode(), Bits);
  if (const auto *Test = dyn_cast<ICmpInst>(I)) {
    const ConstantRange Second = Operand(1);
    const bool Holds = First.icmp(Test->getPredicate(), Second);
    if (Holds || First.icmp(Test->getInversePredicate(), Second))
      return {APInt(1, Holds)};
    return ConstantRange::getFull(1);
  }
  if (isa<SelectInst>(I)) {
    const APInt *Choice = First.getSingleElement();
    return Choice ? Operand(Choice->isOne() ? 1 : 2)
                  : ConstantRange::getFull(Bits);
  }
  const auto Opcode = cast<BinaryOperator>(I)->getOpcode();
  if (const auto *Wrapping = dyn_cast<OverflowingBinaryOperator>(I))
    return First.overflowingBinaryOp(Opcode, Operand(1),
                                     Wrapping->getNoWrapKind());
  return First.binaryOp(Opcode, Operand(1));
}

/// True if \p V is \p Bound, or poison, whenever \p Input lies in \p Range.
/// Only as many low bits count as \p Bound has.
bool isAlways(Value *V, const APInt &Bound, Value *Input,
              const ConstantRange &Range) {
  return ConstantRange(Bound).contains(
      rangeOf(V, Input, Range).zextOrTrunc(Bound.getBitWidth()));
}

bool rewrite(SelectInst &Choice, const PassContext &Context) {
  CmpPredicate Predicate;
  Value *Tested = nullptr;
  const APInt *Limit = nullptr;
  if (!Choice.getType()->isIntegerTy() ||
      !match(Choice.getCondition(),
             m_ICmp(Predicate, m_Value(Tested), m_APInt(Limit))) ||
      !ICmpInst::isUnsigned(Predicate))
    return false;
  ConstantRange Within = ConstantRange::makeExactICmpRegion(Predicate, *Limit);
  Value *Kept = Choice.getTrueValue();
  Value *Other = Choice.getFalseValue();
  if (ICmpInst::isGT(Predicate) || ICmpInst::isGE(Predicate)) {
    Within = Within.inverse();
    std::swap(Kept, Other);
  }
  Value *Input = Tested;
  if (const APInt *Offset = nullptr;
      !match(Kept, m_TruncOrSelf(m_Specific(Tested)))) {
    if (!match(Tested, m_Add(m_Value(Input), m_APInt(Offset))) ||
        !match(Kept, m_TruncOrSelf(m_Specific(Input))))
      return false;
    Within = Within.subtract(*Offset);
  }
  if (Within.isEmptySet() || Within.isFullSet() || Within.isSignWrappedSet())
    return false;

  const APInt Low = Within.getSignedMin();
  const APInt High = Within.getSignedMax();
  const auto Beyond = [](CmpInst::Predicate Side, const APInt &Bound) {
    return ConstantRange::makeExactICmpRegion(Side, Bound);
  };
  Instruction *Result = &Choice;
  if (Choice.hasOneUse() && isa<TruncInst>(Choice.user_back()))
    Result = Choice.user_back();
  const unsigned Bits = Result->getType()->getIntegerBitWidth();
  if (!isAlways(Other, Low.trunc(Bits), Input,
                Beyond(ICmpInst::ICMP_SLT, Low)) ||
      !isAlways(Other, High.trunc(Bits), Input,
                Beyond(ICmpInst::ICMP_SGT, High))) {
    Context.declined(Choice, Reason::NoPattern,
                     "values out of range do not go to the nearer end");
    return false;
  }
  Context.applied(Choice, "Clamp", "this choice is a clamp");
  IRBuilder<> Builder(&Choice);
  Value *Raised = Builder.CreateBinaryIntrinsic(Intrinsic::smax, Input,
                                                Builder.getInt(Low));
  Value *Clamped = Builder.CreateBinaryIntrinsic(Intrinsic::smin, Raised,
                                                 Builder.getInt(High));
  Result->dropPoisonGeneratingFlags();
  Choice.replaceAllUsesWith(Builder.CreateTrunc(Clamped, Choice.getType()));
  return true;
}

/// `(a > b) - (a < b)` is a clamp too, whose range LLVM does not know.
bool boundSigns(Function &F) {
  bool Changed = false;
  for (Instruction &I : instructions(F))
    if (auto *Sign = dyn_cast<CmpIntrinsic>(&I); Sign && !Sign->getRange()) {
      const unsigned Bits = Sign->getType()->getScalarSizeInBits();
      Sign->addRangeRetAttr({APInt::getAllOnes(Bits), APInt(Bits, 2)});
      Changed = true;
    }
  return Changed;
}

PreservedAnalyses run(PassContext &Context) {
  const bool HasSigns = boundSigns(Context.function());
  SmallVector<WeakTrackingVH> Replaced;
  for (Instruction &I : instructions(Context.function()))
    if (auto *Choice = dyn_cast<SelectInst>(&I);
        Choice && rewrite(*Choice, Context))
      Replaced.push_back(Choice);
  if (Replaced.empty() && !HasSigns)
    return PreservedAnalyses::all();
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Replaced);
  return PreservedAnalyses::none().preserveSet<CFGAnalyses>();
}

const PassInfo
    Info("cortune-clamp",
         "Rewrites the branch-free spellings of a clamp as min and max", {},
         run);

} // namespace
} // namespace cortune
