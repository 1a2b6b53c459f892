#include "target/Folding.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsARM.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

bool isSum(const Value *V) {
  return match(
      V, m_CombineOr(m_Add(m_Value(), m_Value()), m_Sub(m_Value(), m_Value())));
}

bool rotates(const Value *V) {
  Value *Word = nullptr;
  return V->getType()->isIntegerTy(32) &&
         match(V, m_FShl(m_Value(Word), m_Deferred(Word), m_ImmConstant()));
}

bool absorbs(const Instruction &I, const Instruction &Operand) {
  const bool Shifts = shiftsByConstant(&Operand);
  if (isSum(&I) && isProduct(&Operand))
    return true;
  if (I.getType()->isVectorTy() && Operand.getOpcode() == Instruction::FMul)
    return floatProductIn(I) == &Operand;
  // vaddhn and vsubhn.
  if (I.getType()->isVectorTy() && isSum(&Operand))
    return I.hasOneUse() && isa<TruncInst>(I.user_back()) &&
           match(&I, m_LShr(m_Value(),
                            m_SpecificInt(I.getType()->getScalarSizeInBits() /
                                          2))) &&
           !absorbedBy(Operand);
  if (!I.getType()->isVectorTy())
    return Shifts && bitsIn(&Operand) < DoubleBits &&
           (isSum(&I) || I.isBitwiseLogicOp() ||
            isa<ICmpInst, GetElementPtrInst>(I));
  return Shifts && match(&Operand, m_Shr(m_Value(), m_Value())) &&
         (isa<TruncInst>(I) || I.getOpcode() == Instruction::Add);
}

bool isFreeExtension(const CastInst &Cast) {
  const Value *Source = Cast.getOperand(0);
  if (!Cast.getType()->isVectorTy())
    return isa<LoadInst, CmpInst>(Source);
  // The long and wide forms extend their operands.
  return isa<CmpInst>(Source) || all_of(Cast.users(), [](const User *Reader) {
           return isSum(Reader) || isLongProduct(Reader) ||
                  match(Reader, m_Shl(m_Value(), m_ImmConstant()));
         });
}

bool isFreeShuffle(const ShuffleVectorInst &Shuffle) {
  int Start = 0;
  // Less than a D register has wider lanes, which must be narrowed.
  if (Shuffle.isConcat())
    return bitsIn(&Shuffle) > DoubleBits;
  if (Shuffle.isIdentityWithPadding() || Shuffle.isExtractSubvectorMask(Start))
    return true;
  // Moving a scalar into one lane or into all takes one instruction.
  return all_equal(Shuffle.getShuffleMask()) &&
         (isa<InsertElementInst>(Shuffle.getOperand(0)) ||
          all_of(Shuffle.uses(), takesLane));
}

/// True for a scalar that memory or the VFP gives or takes, which both reach
/// NEON's lanes directly.
bool bypassesCore(const Value *V) {
  if (isa<ZExtInst>(V))
    return isa<LoadInst>(cast<User>(V)->getOperand(0));
  return isa<LoadInst, StoreInst, BitCastInst, InsertElementInst,
             ExtractElementInst>(V);
}

/// The counter's `subs` sets the flags for the branch back.
bool endsLoop(const ICmpInst &Test) {
  const auto *Branch =
      Test.hasOneUse() ? dyn_cast<BranchInst>(Test.user_back()) : nullptr;
  return Branch && is_contained(successors(Branch), Test.getParent()) &&
         match(Test.getOperand(0), m_Add(m_Value(), m_ConstantInt()));
}

/// True for a counter times something from another block, as in an address,
/// which becomes a counter itself.
bool scalesCounter(const Instruction &Product) {
  return !Product.getType()->isVectorTy() &&
         any_of(std::array{0, 1},
                [&](unsigned Side) {
                  const auto *Phi = dyn_cast<PHINode>(Product.getOperand(Side));
                  const auto *Scale =
                      dyn_cast<Instruction>(Product.getOperand(1 - Side));
                  return Phi && Phi->getParent() == Product.getParent() &&
                         (!Scale || Scale->getParent() != Phi->getParent()) &&
                         any_of(Phi->incoming_values(), [&](Value *Next) {
                           return match(
                               Next, m_Add(m_Specific(Phi), m_ConstantInt()));
                         });
                }) &&
         all_of(Product.users(), IsaPred<GetElementPtrInst>);
}

bool isMarker(const CallInst &Call) {
  if (const auto *Assembly = dyn_cast<InlineAsm>(Call.getCalledOperand()))
    return Assembly->getAsmString().empty() ||
           Assembly->getAsmString().starts_with("@");
  const auto *Known = dyn_cast<IntrinsicInst>(&Call);
  return Known && (Known->isAssumeLikeIntrinsic() ||
                   Known->isLaunderOrStripInvariantGroup() ||
                   Known->getIntrinsicID() == Intrinsic::arithmetic_fence);
}

} // namespace

bool isLongProduct(const Value *V) {
  const auto Narrow = m_ZExtOrSExt(m_Value());
  return match(V, m_Mul(Narrow, m_CombineOr(Narrow, m_ImmConstant())));
}

bool shiftsByConstant(const Value *V) {
  return match(V, m_Shift(m_Value(), m_ImmConstant())) || rotates(V);
}

const Instruction *floatProductIn(const Instruction &Sum) {
  Instruction *Product = nullptr;
  const auto Part = m_CombineAnd(m_OneUse(m_FMul(m_Value(), m_Value())),
                                 m_Instruction(Product));
  return match(&Sum, m_CombineOr(m_FAdd(m_Value(), Part),
                                 m_CombineOr(m_FAdd(Part, m_Value()),
                                             m_FSub(m_Value(), Part)))) &&
                 Product->getParent() == Sum.getParent()
             ? Product
             : nullptr;
}

bool zipsOrUnzips(const ShuffleVectorInst &Shuffle) {
  const ArrayRef<int> Mask = Shuffle.getShuffleMask();
  return ShuffleVectorInst::isDeInterleaveMaskOfFactor(Mask, 2) ||
         (Mask.size() > 2 && Mask[2] == Mask[0] + 1 && Mask[1] > Mask[2]);
}

const Instruction *twinOf(const Instruction &I) {
  const auto *Shuffle = dyn_cast<ShuffleVectorInst>(&I);
  const auto HasTwoResults = [](const ShuffleVectorInst &Each) {
    return zipsOrUnzips(Each) || Each.isTranspose();
  };
  if (!Shuffle || isa<Constant>(I.getOperand(0)) || !HasTwoResults(*Shuffle))
    return nullptr;
  for (const User *Reader : I.getOperand(0)->users())
    if (const auto *Other = dyn_cast<ShuffleVectorInst>(Reader);
        Other && Other->getParent() == I.getParent() &&
        Other->comesBefore(&I) && HasTwoResults(*Other) &&
        equal(Other->operand_values(), I.operand_values()))
      return Other;
  return nullptr;
}

unsigned bitsIn(const Value *V) {
  return V->getType()->getPrimitiveSizeInBits();
}

bool isProduct(const Value *V) {
  return match(V, m_Mul(m_Value(), m_Value())) ||
         match(V, m_Intrinsic<Intrinsic::arm_neon_vmulls>()) ||
         match(V, m_Intrinsic<Intrinsic::arm_neon_vmullu>());
}

const Instruction *absorbedBy(const Instruction &I) {
  if (!isa<BinaryOperator, CastInst, CmpInst, GetElementPtrInst>(I))
    return nullptr;
  for (const Use &Operand : reverse(I.operands())) {
    const auto *Source = dyn_cast<Instruction>(Operand);
    // Each reader can shift for itself.
    if (Source && Source->getParent() == I.getParent() &&
        (Source->hasOneUse() || rotates(Source)) && absorbs(I, *Source))
      return Source;
    if (isa<BinaryOperator>(I) && !I.isCommutative())
      break;
  }
  return nullptr;
}

bool isFree(const Instruction &I) {
  switch (I.getOpcode()) {
  case Instruction::PHI:
  case Instruction::GetElementPtr:
  case Instruction::BitCast:
  case Instruction::Freeze:
  case Instruction::PtrToInt:
  case Instruction::IntToPtr:
  case Instruction::ExtractValue:
    return true;
  case Instruction::Br:
    return cast<BranchInst>(I).isUnconditional();
  case Instruction::Trunc:
    return !I.getType()->isVectorTy();
  case Instruction::ZExt:
  case Instruction::SExt:
    return isFreeExtension(cast<CastInst>(I));
  case Instruction::ShuffleVector:
    return isFreeShuffle(cast<ShuffleVectorInst>(I)) || twinOf(I);
  case Instruction::InsertElement:
    return I.getType()->isFPOrFPVectorTy() || bypassesCore(I.getOperand(1));
  case Instruction::ExtractElement:
    return I.getType()->isFloatingPointTy() || all_of(I.users(), bypassesCore);
  case Instruction::ICmp:
    return endsLoop(cast<ICmpInst>(I));
  default:
    return (isa<CallInst>(I) && isMarker(cast<CallInst>(I))) ||
           (I.getOpcode() == Instruction::Mul && scalesCounter(I)) ||
           (!I.use_empty() && all_of(I.users(), [&](const User *Reader) {
             return absorbedBy(*cast<Instruction>(Reader)) == &I;
           }));
  }
}

bool takesLane(const Use &Operand) {
  const unsigned Bits = Operand->getType()->getScalarSizeInBits();
  if (!Operand->getType()->isVectorTy() || (Bits != 16 && Bits != 32) ||
      (bitsIn(Operand) != DoubleBits && bitsIn(Operand) != QuadBits))
    return false;
  const auto *User = cast<Instruction>(Operand.getUser());
  if (const auto *Call = dyn_cast<IntrinsicInst>(User))
    return is_contained({Intrinsic::arm_neon_vmulls, Intrinsic::arm_neon_vmullu,
                         Intrinsic::arm_neon_vqdmulh,
                         Intrinsic::arm_neon_vqrdmulh},
                        Call->getIntrinsicID());
  return User->getOpcode() == Instruction::Mul ||
         (User->getOpcode() == Instruction::FMul && Bits == 32);
}

} // namespace cortune
