#include "plan/emit/neon/Carries.h"

#include "plan/emit/neon/Winners.h"
#include "plan/ir/graph/Scalars.h"
#include "llvm/IR/IntrinsicsARM.h"

using namespace llvm;

namespace cortune::plan {
namespace {

Value *inAllLanes(IRBuilder<> &Builder, Value *Scalar, IntType Type,
                  unsigned Bits = DoubleBits) {
  return Builder.CreateVectorSplat(
      Bits / Type.Bits,
      Builder.CreateIntCast(asInteger(Builder, Scalar),
                            Builder.getIntNTy(Type.Bits), Type.Signed));
}

Value *lane(IRBuilder<> &Builder, Value *Carry, unsigned Index, bool Signed,
            const PHINode &Phi) {
  return Builder.CreateIntCast(Builder.CreateExtractElement(Carry, Index),
                               Builder.getIntNTy(bitsOf(&Phi)), Signed);
}

/// Halves the number of lanes that matter, of which there are \p Count.
Value *foldPairs(IRBuilder<> &Builder, Op Kind, bool Signed, Value *Carry,
                 unsigned Count) {
  using namespace Intrinsic;
  ID Pairwise = not_intrinsic;
  if (Kind == Op::Add)
    Pairwise = arm_neon_vpadd;
  else if (Kind == Op::Min)
    Pairwise = Signed ? arm_neon_vpmins : arm_neon_vpminu;
  else if (Kind == Op::Max)
    Pairwise = Signed ? arm_neon_vpmaxs : arm_neon_vpmaxu;
  if (Pairwise != not_intrinsic)
    return Builder.CreateIntrinsic(Carry->getType(), Pairwise, {Carry, Carry});
  SmallVector<int> Rotated;
  for (unsigned Index = 0; Index < lanesOf(Carry); ++Index)
    Rotated.push_back(int((Index + Count / 2) % lanesOf(Carry)));
  return combine(Builder, Kind, Signed, Carry,
                 Builder.CreateShuffleVector(Carry, Rotated));
}

} // namespace

Value *folded(IRBuilder<> &Builder, Op Kind, bool Signed, Value *Carry) {
  const Registers Halves = Neon(Builder, lanesOf(Carry)).split(Carry);
  Carry = combine(Builder, Kind, Signed, Halves[0], Halves[1]);
  for (unsigned Count = lanesOf(Carry); Count > 1; Count /= 2)
    Carry = foldPairs(Builder, Kind, Signed, Carry, Count);
  return Carry;
}

Value *finish(IRBuilder<> &Builder, const Reduction &Total, Value *Start,
              Value *Carry) {
  Carry = folded(Builder, Total.Kind, Total.Type.Signed, Carry);
  if (Total.isFloatExtreme())
    Carry = combine(Builder, Total.Kind, false, Carry,
                    inAllLanes(Builder, Start, Total.Type));
  Value *Result = lane(Builder, Carry, 0, Total.Type.Signed, *Total.Phi);
  if (Total.isFloatExtreme())
    return Result;
  Start = asInteger(Builder, Start);
  if (Total.IsPeak) {
    // In flush-to-zero mode no denormal is greater, which the VFP knows.
    Value *Peak = Builder.CreateBitCast(Result, Builder.getFloatTy());
    Value *First = Builder.CreateBitCast(Start, Builder.getFloatTy());
    return Builder.CreateSelect(Builder.CreateFCmpOGT(Peak, First), Peak,
                                First);
  }
  if (const Node *Found = Total.IfAny) {
    Value *Scalar =
        Found->isConstant()
            ? Builder.getInt64(static_cast<uint64_t>(Found->value()))
            : asInteger(Builder, Found->Source);
    return Builder.CreateSelect(
        Builder.CreateIsNotNull(Result),
        Builder.CreateIntCast(Scalar, Start->getType(), Found->Signed), Start);
  }
  if (Total.Negated)
    return Builder.CreateSub(Start, Result);
  return combine(Builder, Total.Kind, Total.ComparesSigned, Start, Result);
}

Value *scaled(IRBuilder<> &Builder, Value *V, Wide Factor) {
  const Wide Mask = lowMask(V->getType()->getScalarSizeInBits());
  return Builder.CreateMul(
      V, ConstantInt::get(V->getType(), static_cast<uint64_t>(Factor & Mask)));
}

Value *advanced(IRBuilder<> &Builder, Value *Start, Value *Step, Value *Count) {
  Value *Distance = Builder.CreateMul(
      Builder.CreateZExtOrTrunc(Count, Step->getType()), Step);
  return Start->getType()->isPointerTy() ? Builder.CreatePtrAdd(Start, Distance)
                                         : Builder.CreateAdd(Start, Distance);
}

IntType typeOf(const Carried &Earlier) {
  return Earlier.Self->Range.laneType();
}

Constant *identityOf(const Reduction &Total, unsigned Bits) {
  Type *Lanes = FixedVectorType::get(
      IntegerType::get(Total.Phi->getContext(), Total.Type.Bits),
      Bits / Total.Type.Bits);
  const Wide Identity = identityOf(Total.Kind, Total.Type);
  return ConstantInt::get(
      Lanes, static_cast<uint64_t>(Identity & lowMask(Total.Type.Bits)));
}

Value *combine(IRBuilder<> &Builder, Op Kind, bool Signed, Value *A, Value *B) {
  switch (Kind) {
  case Op::Add:
    return Builder.CreateAdd(A, B);
  case Op::And:
    return Builder.CreateAnd(A, B);
  case Op::Or:
    return Builder.CreateOr(A, B);
  case Op::Xor:
    return Builder.CreateXor(A, B);
  case Op::Min:
    return Builder.CreateBinaryIntrinsic(
        Signed ? Intrinsic::smin : Intrinsic::umin, A, B);
  case Op::Max:
    return Builder.CreateBinaryIntrinsic(
        Signed ? Intrinsic::smax : Intrinsic::umax, A, B);
  default: {
    Type *Float = A->getType()->getWithNewType(Builder.getFloatTy());
    Value *Left = Builder.CreateBitCast(A, Float);
    Value *Right = Builder.CreateBitCast(B, Float);
    const auto Extreme = Kind == Op::FMin ? Intrinsic::arm_neon_vmins
                                          : Intrinsic::arm_neon_vmaxs;
    return Builder.CreateBitCast(
        Kind == Op::FAdd
            ? Builder.CreateFAdd(Left, Right)
            : Builder.CreateIntrinsic(Float, Extreme, {Left, Right}),
        A->getType());
  }
  }
}

PhiValues enterLanes(const Kernel &K, const PhiValues &Starts,
                     IRBuilder<> &Builder) {
  PhiValues Carries;
  for (const Reduction &Total : K.Reductions)
    Carries[Total.Phi] = identityOf(Total, QuadBits);
  for (const Carried &Earlier : K.Histories)
    Carries[Earlier.Phi] =
        inAllLanes(Builder, Starts.lookup(Earlier.Phi), typeOf(Earlier));
  for (const Carried &Serial : K.Recurrences)
    Carries[Serial.Phi] = inAllLanes(Builder, Starts.lookup(Serial.Phi),
                                     {FloatBits, Serial.Self->Signed});
  for (const Scan &Running : K.Scans)
    Carries[Running.Phi] =
        inAllLanes(Builder, Starts.lookup(Running.Phi), Running.Type, QuadBits);
  for (const Winner &Best : K.Winners)
    Contest(Best, Builder).enter(Starts, Carries);
  if (K.Doubt)
    Carries[K.Doubt] = Constant::getNullValue(
        FixedVectorType::get(Builder.getInt32Ty(), QuadBits / WordBits));
  return Carries;
}

PhiValues leaveLanes(const Kernel &K, const PhiValues &Starts,
                     const PhiValues &Carries, Value *Iterations,
                     CounterAt Counted, IRBuilder<> &Builder) {
  PhiValues Scalars;
  for (const Reduction &Total : K.Reductions)
    Scalars[Total.Phi] = finish(Builder, Total, Starts.lookup(Total.Phi),
                                Carries.lookup(Total.Phi));
  if (const auto &Second = K.SecondSum)
    Scalars[Second->Total] = advanced(
        Builder, Scalars[Second->Total],
        scaled(Builder, Starts.lookup(Second->Partial), Second->Factor),
        Iterations);
  for (const Carried &Earlier : K.Histories) {
    Value *Carry = Carries.lookup(Earlier.Phi);
    Scalars[Earlier.Phi] = lane(Builder, Carry, lanesOf(Carry) - 1,
                                typeOf(Earlier).Signed, *Earlier.Phi);
  }
  for (const Carried &Serial : K.Recurrences)
    Scalars[Serial.Phi] =
        lane(Builder, Carries.lookup(Serial.Phi), 0, false, *Serial.Phi);
  for (const Scan &Running : K.Scans)
    Scalars[Running.Phi] =
        lane(Builder, Carries.lookup(Running.Phi), 0, false, *Running.Phi);
  for (const Winner &Best : K.Winners)
    Contest(Best, Builder).leave(Starts, Carries, Counted, Scalars);
  for (auto &[Phi, Scalar] : Scalars)
    Scalar =
        Builder.CreateBitOrPointerCast(Scalar, Starts.lookup(Phi)->getType());
  return Scalars;
}

} // namespace cortune::plan
