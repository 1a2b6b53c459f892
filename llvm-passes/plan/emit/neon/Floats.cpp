// Single-precision arithmetic, and the integer division that is built on it.

#include "plan/emit/neon/Lowering.h"

#include "plan/ir/graph/Floats.h"
#include "llvm/IR/IntrinsicsARM.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// NEON's intrinsics take only vectors, and flush denormals.
Value *rounded(IRBuilder<> &Builder, Value *Number, Rounding Way,
               Type *Integer) {
  if (!Integer->isVectorTy() && Way < Rounding::HalfAway)
    return Builder.CreateIntrinsic(
        Integer, Intrinsic::fptosi_sat,
        Builder.CreateUnaryIntrinsic(Way == Rounding::Down ? Intrinsic::floor
                                                           : Intrinsic::ceil,
                                     Number));
  if (!Integer->isVectorTy())
    return Builder.CreateExtractElement(
        rounded(Builder, Builder.CreateVectorSplat(2, Number), Way,
                FixedVectorType::get(Integer, 2)),
        uint64_t{0});
  using namespace Intrinsic;
  return Builder.CreateIntrinsic(Integer,
                                 Way == Rounding::Down       ? arm_neon_vcvtms
                                 : Way == Rounding::Up       ? arm_neon_vcvtps
                                 : Way == Rounding::HalfAway ? arm_neon_vcvtas
                                                             : arm_neon_vcvtns,
                                 Number);
}

/// Emits \p N on scalars or vectors whose integer type is \p Integer.
Value *arithmetic(IRBuilder<> &Builder, const Node &N, ArrayRef<Value *> In,
                  Type *Integer) {
  Type *Float = Integer->getWithNewType(Builder.getFloatTy());
  const auto Operand = [&](unsigned Index) {
    // The estimator is to see a product that goes straight into a sum.
    auto *Cast = dyn_cast<BitCastInst>(In[Index]);
    return Builder.CreateBitCast(Cast ? Cast->getOperand(0) : In[Index], Float);
  };
  const auto Binary = [&](Instruction::BinaryOps Opcode) {
    Value *Left = Operand(0);
    return Builder.CreateBinOp(Opcode, Left, Operand(1));
  };
  const auto Compare = [&](CmpInst::Predicate Test) {
    // LLVM would compare bits with zero, and so ignore flush-to-zero mode.
    const auto Side = [&](unsigned Index) {
      return N[1 - Index]->isConstant()
                 ? Builder.CreateArithmeticFence(Operand(Index), Float)
                 : Operand(Index);
    };
    Value *Left = Side(0);
    return Builder.CreateSExt(Builder.CreateFCmp(Test, Left, Side(1)), Integer);
  };
  const IRBuilderBase::FastMathFlagGuard Guard(Builder);
  Builder.setFastMathFlags(N.Flags);
  switch (N.Kind) {
  case Op::FAdd:
    return Binary(Instruction::FAdd);
  case Op::FSub:
    return Binary(Instruction::FSub);
  case Op::FMul:
    return Binary(Instruction::FMul);
  case Op::FMin:
  case Op::FMax: {
    constexpr Intrinsic::ID Ids[2][2] = {
        {Intrinsic::minnum, Intrinsic::maxnum},
        {Intrinsic::arm_neon_vminnm, Intrinsic::arm_neon_vmaxnm}};
    return Builder.CreateIntrinsic(Float,
                                   Ids[Float->isVectorTy()][N.is(Op::FMax)],
                                   {Operand(0), Operand(1)});
  }
  case Op::FDiv:
    return Binary(Instruction::FDiv);
  case Op::FSqrt:
    return Builder.CreateUnaryIntrinsic(Intrinsic::sqrt, Operand(0));
  case Op::FInverse:
    return Builder.CreateIntrinsic(Float, Intrinsic::arm_neon_vrecpe,
                                   Operand(0));
  case Op::FInverseRoot:
    return Builder.CreateIntrinsic(Float, Intrinsic::arm_neon_vrsqrte,
                                   Operand(0));
  case Op::FInverseStep:
  case Op::FInverseRootStep:
    return Builder.CreateIntrinsic(Float,
                                   N.is(Op::FInverseStep)
                                       ? Intrinsic::arm_neon_vrecps
                                       : Intrinsic::arm_neon_vrsqrts,
                                   {Operand(0), Operand(1)});
  case Op::FLess:
    return Compare(CmpInst::FCMP_OLT);
  case Op::FLessEqual:
    return Compare(CmpInst::FCMP_OLE);
  case Op::FEqual:
    return Compare(CmpInst::FCMP_OEQ);
  case Op::ToFloat:
    return N[0]->fits({FloatBits, true}) ? Builder.CreateSIToFP(In[0], Float)
                                         : Builder.CreateUIToFP(In[0], Float);
  default:
    break;
  }
  if (roundingIn(N) != Rounding::TowardsZero)
    return rounded(Builder, Operand(0), roundingIn(N), Integer);
  // The instruction saturates. LLVM must not see the operand, or it would fold
  // one that is out of range to poison.
  Value *Number = N.Bits != 0 ? Builder.CreateArithmeticFence(Operand(0), Float)
                              : Operand(0);
  Value *Whole = N.Signed ? Builder.CreateFPToSI(Number, Integer)
                          : Builder.CreateFPToUI(Number, Integer);
  return N.Bits != 0 ? Builder.CreateFreeze(Whole) : Whole;
}

/// A copy that the code generator cannot remove: the mean of each lane with
/// itself. Without it, a vector that is used by lanes ties the whole tuple of a
/// vld3 or vst3 to q0-q3, and two such tuples leave the allocator no way out.
Value *detached(IRBuilder<> &Builder, Value *Vector) {
  if (bitsIn(Vector) != QuadBits || isa<Constant>(Vector))
    return Vector;
  return Builder.CreateBinaryIntrinsic(Intrinsic::arm_neon_vhaddu, Vector,
                                       Vector);
}

/// Runs \p N on the VFP, one lane at a time.
Value *laneByLane(Neon &Ops, const Node &N, ArrayRef<Value *> In,
                  VectorType *Result) {
  IRBuilder<> &Builder = Ops.Builder;
  const unsigned Distinct = N.Varying ? lanesOf(In[0]) : 1;
  Value *Whole = PoisonValue::get(Result);
  for (unsigned Lane = 0; Lane < Distinct; ++Lane) {
    Registers Scalars;
    for (Value *Operand : In)
      Scalars.push_back(Builder.CreateExtractElement(Operand, Lane));
    Value *Scalar = arithmetic(Builder, N, Scalars, Builder.getInt32Ty());
    Scalar = Builder.CreateBitCast(Scalar, Builder.getInt32Ty());
    Whole = N.Varying
                ? Builder.CreateInsertElement(Whole, Scalar, Lane)
                : Builder.CreateVectorSplat(Result->getElementCount(), Scalar);
  }
  return Whole;
}

} // namespace

Pack lowerFloat(Lowering &L, Node &N) {
  SmallVector<Pack, 2> Operands;
  for (Node *Operand : N.Operands)
    Operands.push_back(L.lower(Operand, FloatBits));
  // Invariants are computed once, outside the reach of any guard.
  const bool OnVfp = !N.Scope || N.is(Op::FDiv) || N.is(Op::FSqrt);
  return L.Ops.apply(
      FloatBits, Operands, [&](ArrayRef<Value *> In, VectorType *Result) {
        if (OnVfp && N.Varying && N.Scope) {
          IRBuilder<> &Builder = L.Ops.Builder;
          SmallVector<Value *, 2> Copies;
          for (Value *Each : In)
            Copies.push_back(detached(Builder, Each));
          return detached(Builder, laneByLane(L.Ops, N, Copies, Result));
        }
        if (OnVfp)
          return laneByLane(L.Ops, N, In, Result);
        Value *Made = arithmetic(L.Ops.Builder, N, In, Result);
        return L.Ops.Builder.CreateBitCast(Made, Result);
      });
}

// Two Newton steps leave the reciprocal within 2^-22 of 1/b. A quotient q of
// (a + 1/2) / b is at least 1/(2b) from any integer, which for a below 2^16 is
// more than 2^-18 q, so truncating it is exact.
std::optional<Pack> lowerDivision(Lowering &L, Node &N, unsigned /*Bits*/) {
  constexpr unsigned NewtonSteps = 2;
  const Pack Dividends = L.lower(N[0], FloatBits);
  const Pack Divisors = L.lower(N[1], FloatBits);
  Neon &Ops = L.Ops;
  IRBuilder<> &Builder = Ops.Builder;
  return Ops.apply(
      FloatBits, {Dividends, Divisors},
      [&](ArrayRef<Value *> In, VectorType *Result) {
        Type *Float = Result->getWithNewType(Builder.getFloatTy());
        Value *Divisor = Builder.CreateUIToFP(In[1], Float);
        Value *Inverse =
            Builder.CreateIntrinsic(Float, Intrinsic::arm_neon_vrecpe, Divisor);
        for (unsigned Step = 0; Step < NewtonSteps; ++Step)
          Inverse = Builder.CreateFMul(
              Inverse,
              Builder.CreateIntrinsic(Float, Intrinsic::arm_neon_vrecps,
                                      {Divisor, Inverse}));
        Value *Dividend = Builder.CreateFAdd(Builder.CreateUIToFP(In[0], Float),
                                             ConstantFP::get(Float, 0.5));
        return Builder.CreateFPToUI(Builder.CreateFMul(Dividend, Inverse),
                                    Result);
      });
}

} // namespace cortune::plan
