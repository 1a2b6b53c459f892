// The methods are those of three papers:
//  - Möller and Granlund, "Improved division by invariant integers", for the
//    reciprocal of a normalised divisor without a long division;
//  - Robison, "N-bit unsigned division via N-bit multiply-add";
//  - Granlund and Montgomery, "Division by invariant integers using
//    multiplication", for signed quotients.

#include "scalar/Reciprocal.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/PatternMatch.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr unsigned WordBits = 32;

/// An integer of the generated code, so that formulas read as in the papers.
/// Arithmetic wraps, and shifts are logical.
class Term {
public:
  Term(IRBuilder<> &Builder, Value *V) : Builder(&Builder), V(V) {}

  operator Value *() const { return V; }
  unsigned bits() const { return V->getType()->getIntegerBitWidth(); }
  Term with(Value *Other) const { return {*Builder, Other}; }
  Term number(uint64_t N) const { return with(Builder->getIntN(bits(), N)); }
  Term as(unsigned Bits, bool Signed = false) const {
    return with(Builder->CreateIntCast(V, Builder->getIntNTy(Bits), Signed));
  }
  Term signMask() const { return with(Builder->CreateAShr(V, bits() - 1)); }

  /// The 64-bit `*this * B + C + D` of four words, which cannot overflow.
  Term timesPlus(Term B, Term C, Term D) const;

  Term operator+(Term R) const { return with(Builder->CreateAdd(V, R)); }
  Term operator-(Term R) const { return with(Builder->CreateSub(V, R)); }
  Term operator*(Term R) const { return with(Builder->CreateMul(V, R)); }
  Term operator/(Term R) const { return with(Builder->CreateUDiv(V, R)); }
  Term operator&(Term R) const { return with(Builder->CreateAnd(V, R)); }
  Term operator^(Term R) const { return with(Builder->CreateXor(V, R)); }
  Term operator<<(Term R) const { return with(Builder->CreateShl(V, R)); }
  Term operator>>(Term R) const { return with(Builder->CreateLShr(V, R)); }
  Term operator<<(unsigned N) const { return *this << number(N); }
  Term operator>>(unsigned N) const { return *this >> number(N); }

private:
  IRBuilder<> *Builder;
  Value *V;
};

Term Term::timesPlus(Term B, Term C, Term D) const {
  const auto Wide = [](Term Word) { return Word.as(2 * WordBits); };
  const std::array<Value *, 4> Words = {V, B, C, D};
  if (all_of(Words, IsaPred<Constant>))
    return Wide(*this) * Wide(B) + Wide(C) + Wide(D);
  // The code generator reorders the sums and then misses this instruction.
  Type *Word = V->getType();
  auto *Signature = FunctionType::get(StructType::get(Word, Word),
                                      {Word, Word, Word, Word}, false);
  CallInst *Halves = Builder->CreateCall(
      InlineAsm::get(Signature, "umaal $0, $1, $2, $3", "=r,=r,r,r,0,1", false),
      Words);
  Halves->setDoesNotAccessMemory();
  Halves->setDoesNotThrow();
  Halves->addFnAttr(Attribute::WillReturn);
  return Wide(with(Builder->CreateExtractValue(Halves, 0))) +
         (Wide(with(Builder->CreateExtractValue(Halves, 1))) << WordBits);
}

/// The upper half of `A * B + C`, all unsigned.
Term highProduct(Term A, Term B, Term C) {
  const auto Wide = [](Term Word) { return Word.as(2 * WordBits); };
  if (A.bits() == WordBits)
    return ((Wide(A) * Wide(B) + Wide(C)) >> WordBits).as(WordBits);
  const auto Low = [](Term Pair) { return Pair.as(WordBits); };
  const auto High = [](Term Pair) { return (Pair >> WordBits).as(WordBits); };
  const Term First = Wide(Low(A)) * Wide(Low(B)) + Wide(Low(C));
  const Term Second = High(A).timesPlus(Low(B), High(First), High(C));
  const Term Third = Wide(Low(A)) * Wide(High(B)) + Wide(Low(Second));
  return High(A).timesPlus(High(B), High(Second), High(Third));
}

Term signedHighProduct(Term A, Term B) {
  if (A.bits() == WordBits)
    return ((A.as(2 * WordBits, true) * B.as(2 * WordBits, true)) >> WordBits)
        .as(WordBits);
  return highProduct(A, B, A.number(0)) - (A.signMask() & B) -
         (B.signMask() & A);
}

// The constants of the next two functions are the paper's. Both return an
// estimate of `(2^(2N) - 1) / D - 2^N` that is at most one too small.

Term estimate32(Term D) {
  const Term Zero = D.number(0);
  const Term One = D.number(1);
  const Term Odd = D & One;
  const Term V0 = D.number((1 << 24) - (1 << 14) + (1 << 9)) / (D >> 22);
  const Term V1 = (V0 << 4) - highProduct(V0 * V0, (D >> 11) + One, Zero) - One;
  const Term Error = ((V1 >> 1) & (Zero - Odd)) - V1 * ((D >> 1) + Odd);
  return (V1 << 15) + (highProduct(V1, Error, Zero) >> 1);
}

Term estimate64(Term D) {
  const Term Zero = D.number(0);
  const Term One = D.number(1);
  const Term Odd = D & One;
  const Term Top9 = (D >> 55).as(WordBits);
  const Term Top40 = (D >> 24) + One;
  const Term V0 = (Top9.number((1 << 19) - (3 << 8)) / Top9).as(D.bits());
  const Term V1 = (V0 << 11) - ((V0 * V0 * Top40) >> 40) - One;
  const Term V2 = (V1 << 13) + ((V1 * ((One << 60) - V1 * Top40)) >> 47);
  const Term Error = ((V2 >> 1) & (Zero - Odd)) - V2 * ((D >> 1) + Odd);
  return (V2 << 31) + (highProduct(V2, Error, Zero) >> 1);
}

/// `(2^(2N-1) - 1) / D`, for an N-bit \p D whose top bit is set.
Term reciprocalOf(Term D) {
  const Term Estimate = D.bits() == WordBits ? estimate32(D) : estimate64(D);
  const Term Exact = Estimate - highProduct(Estimate, D, D) - D;
  return (Exact >> 1) + (D.number(1) << (D.bits() - 1));
}

Value *frozen(IRBuilder<> &Builder, Value *V) {
  return isGuaranteedNotToBeUndefOrPoison(V) ? V : Builder.CreateFreeze(V);
}

Term atLeastWord(IRBuilder<> &Builder, Value *V, bool Signed) {
  const Term Narrow(Builder, V);
  return Narrow.as(Narrow.bits() <= WordBits ? WordBits : 2 * WordBits, Signed);
}

} // namespace

bool isSignedDivision(const Instruction &Division) {
  return Division.getOpcode() == Instruction::SDiv ||
         Division.getOpcode() == Instruction::SRem;
}

bool seemsToWrapOnce(BinaryOperator &Division, ScalarEvolution &Evolution) {
  using namespace PatternMatch;
  constexpr unsigned SmallStep = 8;
  if (!match(&Division, m_IRem(m_Value(), m_Value())) ||
      !Division.getType()->isIntegerTy(32))
    return false;
  const SCEV *Dividend = Evolution.getSCEV(Division.getOperand(0));
  const SCEV *Size = Evolution.getSCEV(Division.getOperand(1));
  if (const auto *Counter = dyn_cast<SCEVAddRecExpr>(Dividend)) {
    const SCEV *Repeats =
        Evolution.getSymbolicMaxBackedgeTakenCount(Counter->getLoop());
    const auto IsMultiple = [&](const SCEV *Part) {
      return isa<SCEVMulExpr>(Part) && Evolution.hasOperand(Part, Size);
    };
    return Counter->getOperand(1)->isOne() &&
           !isa<SCEVCouldNotCompute>(Repeats) &&
           Evolution.hasOperand(Repeats, Size) &&
           !SCEVExprContains(Repeats, IsMultiple);
  }
  // A place in a ring is a variable or a field, and no element of an array.
  const auto IsPlace = [&](const SCEV *Part) {
    const auto *Unknown = dyn_cast<SCEVUnknown>(Part);
    const Value *V = Unknown ? Unknown->getValue() : nullptr;
    return isa_and_nonnull<PHINode, Argument>(V) ||
           (isa_and_nonnull<LoadInst>(V) &&
            !isa<GEPOperator>(getLoadStorePointerOperand(V)
                                  ->stripInBoundsConstantOffsets()) &&
            !Evolution.containsAddRecurrence(Evolution.getSCEV(
                cast<LoadInst>(Unknown->getValue())->getPointerOperand())));
  };
  // It takes a few steps on, or back from a whole turn.
  const auto *Sum = dyn_cast<SCEVAddExpr>(Dividend);
  return Sum &&
         Sum->getNumOperands() <= 2U + is_contained(Sum->operands(), Size) &&
         all_of(Sum->operands(),
                [&](const SCEV *Part) {
                  const auto *Steps = dyn_cast<SCEVConstant>(Part);
                  return Steps ? Steps->getAPInt().abs().ule(SmallStep)
                               : Part == Size || IsPlace(Part);
                }) &&
         (isa<SCEVConstant>(Sum->getOperand(0)) ||
          is_contained(Sum->operands(), Size));
}

void replaceDivision(BinaryOperator &Division,
                     function_ref<Value *(IRBuilder<> &, Value *)> Quotient) {
  IRBuilder<> Builder(&Division);
  const bool Signed = isSignedDivision(Division);
  const Term Dividend = atLeastWord(Builder, Division.getOperand(0), Signed);
  Term Result = Dividend.with(Quotient(Builder, Dividend));
  if (Division.getOpcode() == Instruction::URem ||
      Division.getOpcode() == Instruction::SRem)
    Result = Dividend -
             Result * atLeastWord(Builder, Division.getOperand(1), Signed);
  Division.replaceAllUsesWith(Builder.CreateTrunc(Result, Division.getType()));
  Division.eraseFromParent();
}

Reciprocal::Reciprocal(IRBuilder<> &Builder, Value *Divisor, bool Signed) {
  Term Size = atLeastWord(Builder, frozen(Builder, Divisor), Signed);
  const Term Zero = Size.number(0);
  const Term One = Size.number(1);
  if (Signed) {
    Sign = Size.signMask();
    Size = (Size ^ Size.with(Sign)) - Size.with(Sign);
  }
  Size = Size.with(Builder.CreateSelect(Builder.CreateIsNull(Size), One, Size));
  const auto *Known = dyn_cast<ConstantInt>(static_cast<Value *>(Size));
  const Term Zeros = Known ? Size.number(Known->getValue().countl_zero())
                           : Size.with(Builder.CreateBinaryIntrinsic(
                                 Intrinsic::ctlz, Size, Builder.getTrue()));
  const Term Log = Size.number(Size.bits() - 1) - Zeros;
  const Term Down = reciprocalOf(Size << Zeros);
  const Term Up = Down + One;

  if (Signed) {
    // Up has wrapped to zero for a power of two, which takes a shift less.
    Value *IsPower = Builder.CreateIsNull(Up);
    Value *IsOne = Builder.CreateICmpEQ(Size, One);
    Value *OfPower =
        Builder.CreateSelect(IsOne, One, (One << (Size.bits() - 1)) + One);
    Multiplier = Builder.CreateSelect(IsPower, OfPower, Up);
    Shift =
        Builder.CreateSelect(Builder.CreateXor(IsPower, IsOne), Log - One, Log);
    return;
  }
  // Rounding up is exact if its error is small; otherwise rounding down is,
  // provided that the dividend counts as one more.
  Value *RoundsUp = Builder.CreateICmpULT(Up * Size - One, One << Log);
  Multiplier = Builder.CreateSelect(RoundsUp, Up, Down);
  Bias = Builder.CreateSelect(RoundsUp, Zero, Down);
  Shift = Log;
}

Value *Reciprocal::divide(IRBuilder<> &Builder, Value *Dividend) const {
  const Term N(Builder, Dividend);
  if (!Sign)
    return highProduct(N, N.with(Multiplier), N.with(Bias)) >> N.with(Shift);
  const Term Scaled = N + signedHighProduct(N, N.with(Multiplier));
  const Term Size = N.with(Builder.CreateAShr(Scaled, Shift)) - N.signMask();
  return (Size ^ N.with(Sign)) - N.with(Sign);
}

} // namespace cortune
