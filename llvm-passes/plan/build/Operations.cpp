// The meaning of LLVM's arithmetic instructions and intrinsics, as nodes.

#include "plan/build/Translator.h"

#include "analysis/Library.h"
#include "plan/ir/Blame.h"
#include "plan/ir/graph/Spellings.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr IntType Halfword{16, true};

unsigned laneBitsOf(const Node *A, const Node *B) {
  return A->Range.join(B->Range).laneType().Bits;
}

} // namespace

/// The factor \p V of a product with \p Other. Gains and coefficients are often
/// declared int, yet fit the 16 bits that NEON multiplies four times as fast.
Node *Translator::factor(Value *V, const Node *Other) {
  if (K.Way.WideFactors != Translation::Factors::Narrow || !Other->Varying ||
      !Other->fits(Halfword))
    return translate(V);
  Node *Whole = number(V, /*Signed=*/true);
  const Node *Leaf = Whole->is(Op::Wrap) ? (*Whole)[0] : Whole;
  // Without the most negative value, vqdmulh cannot overflow.
  const Interval Assumed =
      Whole->Range.meet({Halfword.min() + 1, Halfword.max()});
  if (!Leaf->is(Op::Invariant) || Leaf->Bits != Whole->Bits ||
      Whole->fits(Halfword) || Assumed.Lo >= Assumed.Hi)
    return translate(V);
  Node *Narrow = G.make({.Kind = Op::Invariant,
                         .Bits = Leaf->Bits,
                         .Signed = Assumed.isSigned(),
                         .Source = Leaf->Source,
                         .Offset = 1, // Tells it from the leaf.
                         .Range = Assumed});
  if (!is_contained(K.Assumed, Narrow))
    K.Assumed.push_back(Narrow);
  return Narrow;
}

Node *Translator::joined(Instruction &I, Halves Parts) {
  Split[&I] = Parts;
  return G.add(Parts.Low, G.shl(G.wrap(Parts.High, Halfword), Halfword.Bits));
}

/// The product \p I by two 16-bit multiplies, which are faster than one of 32
/// bits and take the same time for any factor. Null if that does not apply.
Node *Translator::splitProduct(Instruction &I, Node *A, Node *B) {
  if (!A->Scope)
    std::swap(A, B);
  if (K.Way.WideFactors != Translation::Factors::Split ||
      bitsOf(&I) != 2 * Halfword.Bits || !A->Varying || !A->fits(Halfword) ||
      B->Scope || B->isConstant() || B->fits(Halfword))
    return nullptr;
  // The low half is signed, so it borrows from the high one.
  Node *High = G.shr(G.wrap(G.add(B, -Halfword.min()), {bitsOf(&I), false}),
                     Halfword.Bits);
  return joined(
      I, {G.mul(A, G.wrap(B, Halfword)), G.mul(A, G.wrap(High, Halfword))});
}

/// The sum or difference \p I, with the high halves of its products added up in
/// narrow lanes. Null if it has none.
Node *Translator::splitSum(Instruction &I, Node *A, Node *B) {
  if (!Split.contains(I.getOperand(0)) && !Split.contains(I.getOperand(1)))
    return nullptr;
  const Halves Left =
      Split.lookup_or(I.getOperand(0), Halves{A, G.constant(0)});
  const Halves Right =
      Split.lookup_or(I.getOperand(1), Halves{B, G.constant(0)});
  const auto Combine = [&](Node *X, Node *Y) {
    return I.getOpcode() == Instruction::Add ? G.add(X, Y) : G.sub(X, Y);
  };
  return joined(I,
                {Combine(Left.Low, Right.Low), Combine(Left.High, Right.High)});
}

/// Larger counts give poison, so any value will do for them.
Node *Translator::shiftCount(Value *V) {
  Node *Count = number(V, false);
  const Interval Valid{0, bitsOf(V) - 1};
  if (Count->Range.within(Valid))
    return Count;
  return G.wrap(Count, {Valid.size(), false});
}

Node *Translator::shiftRight(Instruction &I) {
  Node *Count = shiftCount(I.getOperand(1));
  Node *Shifted = number(I.getOperand(0), I.isArithmeticShift());
  // If nobody sees the bits that come in, the other kind of shift will do.
  if (Count->isConstant() && Count->value() + Demanded.of(I) <= bitsOf(&I)) {
    if (const auto Found = Split.find(I.getOperand(0));
        Found != Split.end() && Count->value() <= Halfword.Bits &&
        Demanded.of(I) <= Halfword.Bits) {
      const auto [Low, High] = Found->second;
      return G.add(G.shrBy(G.wrap(Low, {bitsOf(&I), true}), Count),
                   G.shl(High, Halfword.Bits - unsigned(Count->value())));
    }
    Node *Other = number(I.getOperand(0), !I.isArithmeticShift());
    if (Shifted->is(Op::Wrap) && (*Shifted)[0] == Other)
      Shifted = Other;
  }
  return G.shrBy(Shifted, Count);
}

/// \p Operand of the sum or product \p I or, if it is a constant, a far smaller
/// one that makes no difference.
Node *Translator::smallest(Node *Operand, const Instruction &I) {
  if (!Operand->isConstant())
    return Operand;
  const Wide Small = IntType{Demanded.of(I), true}.wrap(Operand->value());
  return significantBits(Small) + 1 < significantBits(Operand->value())
             ? G.constant(Small)
             : Operand;
}

Node *Translator::comparison(CmpInst &I) {
  Value *Left = I.getOperand(0);
  Value *Right = I.getOperand(1);
  if (I.isEquality()) {
    const bool Signed = laneBitsOf(number(Left, true), number(Right, true)) <
                        laneBitsOf(number(Left, false), number(Right, false));
    Node *Same = G.equal(number(Left, Signed), number(Right, Signed));
    return I.getPredicate() == CmpInst::ICMP_EQ ? Same : G.bitNot(Same);
  }
  const CmpInst::Predicate Test = I.getPredicate();
  if (ICmpInst::isGT(Test) || ICmpInst::isLE(Test))
    std::swap(Left, Right);
  Node *Less = G.less(number(Left, I.isSigned()), number(Right, I.isSigned()));
  return I.isStrictPredicate() ? Less : G.bitNot(Less);
}

Node *Translator::conversion(Instruction &I) {
  Value *From = I.getOperand(0);
  switch (I.getOpcode()) {
  case Instruction::ZExt:
  case Instruction::SExt:
    return number(From, isa<SExtInst>(I));
  case Instruction::SIToFP:
  case Instruction::UIToFP: {
    Node *Integer = number(From, isa<SIToFPInst>(I));
    if (Integer->Range.laneType().Bits > FloatBits)
      return fail(Reason::NoInstruction,
                  "NEON cannot convert 64-bit integers to float");
    return floatOperation(Op::ToFloat, {Integer}, I);
  }
  case Instruction::FPToSI:
  case Instruction::FPToUI:
    return toInteger(I);
  default:
    // Truncations and bit casts keep the value congruent. What is left changes
    // a type that translate refuses.
    return translate(From);
  }
}

Node *Translator::funnelShift(IntrinsicInst &I) {
  const unsigned Bits = bitsOf(&I);
  if (!isPowerOf2_32(Bits))
    return fail(Reason::NoInstruction, "it rotates a value of an odd width");
  Node *High = translate(I.getOperand(0));
  Node *Low = number(I.getOperand(1), false);
  Node *Count = G.wrap(translate(I.getOperand(2)), {Log2_32(Bits), false});
  Node *Rest = G.sub(G.constant(Bits), Count);
  if (I.getIntrinsicID() == Intrinsic::fshr)
    std::swap(Count, Rest);
  return G.bitOr(G.shlBy(High, Count), G.shrBy(Low, Rest));
}

Node *Translator::intrinsic(IntrinsicInst &I) {
  const unsigned Bits = bitsOf(&I);
  if (const auto *Extreme = dyn_cast<MinMaxIntrinsic>(&I)) {
    Node *A = number(Extreme->getLHS(), Extreme->isSigned());
    Node *B = number(Extreme->getRHS(), Extreme->isSigned());
    return Extreme->isMin() ? G.min(A, B) : G.max(A, B);
  }
  if (const auto *Limited = dyn_cast<SaturatingInst>(&I)) {
    Node *A = number(Limited->getLHS(), Limited->isSigned());
    Node *B = number(Limited->getRHS(), Limited->isSigned());
    return G.clamp(Limited->getBinaryOp() == Instruction::Add ? G.add(A, B)
                                                              : G.sub(A, B),
                   Interval::of({Bits, Limited->isSigned()}));
  }
  if (const auto *Order = dyn_cast<CmpIntrinsic>(&I)) {
    Node *A = number(Order->getLHS(), Order->isSigned());
    Node *B = number(Order->getRHS(), Order->isSigned());
    return G.sub(G.less(A, B), G.less(B, A));
  }

  const auto Unary = [&](Op Kind, Wide Largest) {
    if (Bits != laneWith(Bits))
      return fail(Reason::NoInstruction,
                  "it counts or swaps the bits of a value of an odd width");
    return G.make({.Kind = Kind,
                   .Operands = {number(I.getOperand(0), false)},
                   .Bits = Bits,
                   .Range = {0, Largest}});
  };
  switch (I.getIntrinsicID()) {
  case Intrinsic::abs:
    return G.abs(number(I.getOperand(0), true));
  case Intrinsic::fshl:
  case Intrinsic::fshr:
    return funnelShift(I);
  case Intrinsic::ctpop:
    return Unary(Op::CountOnes, Bits);
  case Intrinsic::cttz: {
    Node *Value = number(I.getOperand(0), false);
    Node *Below = G.bitAnd(G.add(Value, -1), G.bitNot(Value));
    return G.make({.Kind = Op::CountOnes,
                   .Operands = {G.wrap(Below, {Bits, false})},
                   .Bits = laneWith(Bits),
                   .Range = {0, Bits}});
  }
  case Intrinsic::ctlz:
    return Unary(Op::LeadingZeros, Bits);
  case Intrinsic::bitreverse:
    return Bits == laneWith(Bits) && Bits <= WordBits
               ? reverseBits(G, translate(I.getOperand(0)), Bits)
               : fail(Reason::NoInstruction,
                      "it reverses a value of an odd width");
  case Intrinsic::bswap:
    return Unary(Op::SwapBytes, lowMask(Bits));
  case Intrinsic::fptosi_sat:
  case Intrinsic::fptoui_sat:
    return toInteger(I);
  default:
    return floatFunction(I, I.getIntrinsicID());
  }
}

/// The sum or difference \p I, or whether that has overflowed. Then it differs
/// from the saturated one.
Node *Translator::checked(WithOverflowInst &I, bool WantsFlag) {
  const IntType Type{bitsOf(I.getLHS()), I.isSigned()};
  if (Type.Bits > WordBits)
    return fail(Reason::NoInstruction, "it checks 64 bits for an overflow");
  Node *A = number(I.getLHS(), Type.Signed);
  Node *B = number(I.getRHS(), Type.Signed);
  Node *Exact = I.getBinaryOp() == Instruction::Add ? G.add(A, B) : G.sub(A, B);
  return WantsFlag ? G.bitNot(G.equal(
                         G.wrap(G.clamp(Exact, Interval::of(Type)), Type),
                         G.wrap(Exact, Type)))
                   : Exact;
}

Node *Translator::operation(Instruction &I) {
  if (auto *Part = dyn_cast<ExtractValueInst>(&I))
    if (auto *Checked = dyn_cast<WithOverflowInst>(Part->getOperand(0));
        Checked && Checked->getBinaryOp() != Instruction::Mul)
      return checked(*Checked, Part->getIndices()[0] == 1);
  if (auto *Call = dyn_cast<IntrinsicInst>(&I))
    return intrinsic(*Call);
  if (const Intrinsic::ID Function = mathsFunctionOf(I))
    return floatFunction(cast<CallBase>(I), Function);
  if (auto *Test = dyn_cast<CmpInst>(&I))
    return isa<ICmpInst>(I) ? comparison(*Test) : floatComparison(*Test);
  if (isa<CastInst, FreezeInst>(I))
    return conversion(I);
  if (I.getOpcode() == Instruction::FNeg)
    return G.bitXor(translate(I.getOperand(0)), G.constant(FloatSign));
  if (!isa<BinaryOperator, SelectInst>(I))
    return isa<CallBase>(I) ? fail(Reason::Call, effectOf(I))
                            : fail(Reason::NoInstruction,
                                   "NEON has no " + Twine(I.getOpcodeName()));

  Value *Left = I.getOperand(I.getNumOperands() - 2);
  Value *Right = I.getOperand(I.getNumOperands() - 1);
  Node *A = translate(Left);
  Node *B = translate(Right);
  // Beside an unsigned value, a constant is unsigned too.
  if (!I.isShift() && I.getOpcode() != Instruction::Add &&
      I.getOpcode() != Instruction::Mul && bitsOf(&I) > 1) {
    const IntType Signed{bitsOf(&I), true};
    if (A->isConstant() && !B->fits(Signed) && !B->Range.isSigned())
      A = number(Left, false);
    if (B->isConstant() && !A->fits(Signed) && !A->Range.isSigned())
      B = number(Right, false);
  }

  switch (I.getOpcode()) {
  case Instruction::Select:
    return G.select(mask(I.getOperand(0)), A, B);
  case Instruction::Add:
  case Instruction::Sub:
    if (Node *Sum = splitSum(I, A, B))
      return Sum;
    return I.getOpcode() == Instruction::Add ? G.add(A, smallest(B, I))
                                             : G.sub(A, B);
  case Instruction::Mul:
    if (Node *Product = splitProduct(I, A, B))
      return Product;
    return G.mul(factor(Left, B), smallest(factor(Right, A), I));
  case Instruction::And:
    return G.bitAnd(A, B);
  case Instruction::Or:
    return G.bitOr(A, B);
  case Instruction::Xor:
    return G.bitXor(A, B);
  case Instruction::Shl:
    return G.shlBy(A, shiftCount(Right));
  case Instruction::LShr:
  case Instruction::AShr:
    return shiftRight(I);
  case Instruction::FAdd:
    return floatOperation(Op::FAdd, {A, B}, I);
  case Instruction::FSub:
    return floatOperation(Op::FSub, {A, B}, I);
  case Instruction::FMul:
    return floatOperation(Op::FMul, {A, B}, I);
  case Instruction::FDiv:
    return floatQuotient(I);
  case Instruction::FRem:
    return fail(Reason::NoInstruction, "NEON has no frem");
  default:
    break;
  }

  const unsigned Code = I.getOpcode();
  const bool Signed = Code == Instruction::SDiv || Code == Instruction::SRem;
  A = number(Left, Signed);
  B = number(Right, Signed);
  Node *Result = Code == Instruction::SDiv || Code == Instruction::UDiv
                     ? G.divide(A, B)
                     : G.remainder(A, B);
  return Result ? Result
                : fail(Reason::NoInstruction,
                       "it divides values of more than 16 bits");
}

} // namespace cortune::plan
