#include "target/Access.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsARM.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr StringLiteral AlignedMark = "cortune.aligned";

struct NeonIntrinsic {
  Intrinsic::ID Id;
  unsigned Vectors;
  /// Moves one element for each vector.
  bool OneLane;
  /// The alignment is its last argument, not an attribute of the pointer.
  bool AlignmentArgument;
};

constexpr NeonIntrinsic NeonIntrinsics[] = {
    {Intrinsic::arm_neon_vld1, 1, false, true},
    {Intrinsic::arm_neon_vld2, 2, false, true},
    {Intrinsic::arm_neon_vld3, 3, false, true},
    {Intrinsic::arm_neon_vld4, 4, false, true},
    {Intrinsic::arm_neon_vld1x2, 2, false, false},
    {Intrinsic::arm_neon_vld1x3, 3, false, false},
    {Intrinsic::arm_neon_vld1x4, 4, false, false},
    {Intrinsic::arm_neon_vld2lane, 2, true, true},
    {Intrinsic::arm_neon_vld3lane, 3, true, true},
    {Intrinsic::arm_neon_vld4lane, 4, true, true},
    {Intrinsic::arm_neon_vld2dup, 2, true, true},
    {Intrinsic::arm_neon_vld3dup, 3, true, true},
    {Intrinsic::arm_neon_vld4dup, 4, true, true},
    {Intrinsic::arm_neon_vst1, 1, false, true},
    {Intrinsic::arm_neon_vst2, 2, false, true},
    {Intrinsic::arm_neon_vst3, 3, false, true},
    {Intrinsic::arm_neon_vst4, 4, false, true},
    {Intrinsic::arm_neon_vst1x2, 2, false, false},
    {Intrinsic::arm_neon_vst1x3, 3, false, false},
    {Intrinsic::arm_neon_vst1x4, 4, false, false},
    {Intrinsic::arm_neon_vst2lane, 2, true, true},
    {Intrinsic::arm_neon_vst3lane, 3, true, true},
    {Intrinsic::arm_neon_vst4lane, 4, true, true},
};

const NeonIntrinsic *findNeonIntrinsic(const IntrinsicInst &Call) {
  const auto *Found = find_if(NeonIntrinsics, [&](const NeonIntrinsic &Each) {
    return Each.Id == Call.getIntrinsicID();
  });
  return Found == std::end(NeonIntrinsics) ? nullptr : Found;
}

std::optional<Access> intrinsicAccess(IntrinsicInst &Call) {
  if (Call.getIntrinsicID() == Intrinsic::prefetch)
    return Access{&Call, 0, 0, Access::Unit::Preload, false};
  const NeonIntrinsic *Known = findNeonIntrinsic(Call);
  if (!Known)
    return std::nullopt;
  const bool Writes = Call.getType()->isVoidTy();
  Type *Vector = Writes ? Call.getArgOperand(1)->getType() : Call.getType();
  if (Vector->isStructTy())
    Vector = Vector->getStructElementType(0);
  Type *Moved = Known->OneLane ? Vector->getScalarType() : Vector;
  const unsigned Bytes = Call.getDataLayout().getTypeStoreSize(Moved);
  return Access{&Call, 0, Bytes * Known->Vectors, Access::Unit::Neon, Writes};
}

/// True if a scalar goes straight between memory and a lane of a vector.
bool movesLane(const Instruction &I) {
  if (const auto *Store = dyn_cast<StoreInst>(&I))
    return isa<ExtractElementInst>(Store->getValueOperand());
  if (!I.hasOneUse())
    return false;
  const auto *Insert = dyn_cast<InsertElementInst>(I.user_back());
  return Insert && Insert->getOperand(1) == &I;
}

Access::Unit unitOf(const Instruction &I) {
  const Type *Moved = getLoadStoreType(&I);
  if (Moved->isVectorTy() || movesLane(I))
    return Access::Unit::Neon;
  return Moved->isFloatingPointTy() ? Access::Unit::Vfp : Access::Unit::Core;
}

} // namespace

std::optional<Access> Access::of(Instruction &I) {
  if (auto *Call = dyn_cast<IntrinsicInst>(&I))
    return intrinsicAccess(*Call);
  if (!isa<LoadInst, StoreInst>(I) || I.isVolatile() || I.isAtomic())
    return std::nullopt;
  const bool Writes = isa<StoreInst>(I);
  const unsigned Bytes =
      I.getDataLayout().getTypeStoreSize(getLoadStoreType(&I));
  return Access{&I, Writes ? 1U : 0U, Bytes, unitOf(I), Writes};
}

Align Access::alignment() const {
  const auto *Call = dyn_cast<IntrinsicInst>(Inst);
  if (!Call)
    return getLoadStoreAlignment(Inst);
  if (!findNeonIntrinsic(*Call)->AlignmentArgument)
    return Call->getParamAlign(PointerIndex).valueOrOne();
  const auto *Argument =
      dyn_cast<ConstantInt>(Call->getArgOperand(Call->arg_size() - 1));
  return Argument ? Argument->getMaybeAlignValue().valueOrOne() : Align();
}

void Access::setAlignment(Align To) const {
  auto *Call = dyn_cast<IntrinsicInst>(Inst);
  if (!Call) {
    setLoadStoreAlignment(Inst, To);
    Inst->setMetadata(AlignedMark, MDNode::get(Inst->getContext(), {}));
    return;
  }
  LLVMContext &Types = Call->getContext();
  Call->addParamAttr(PointerIndex, Attribute::getWithAlignment(Types, To));
  if (findNeonIntrinsic(*Call)->AlignmentArgument)
    Call->setArgOperand(Call->arg_size() - 1,
                        ConstantInt::get(Type::getInt32Ty(Types), To.value()));
}

bool Access::hasProvedAlignment() const {
  return Inst->hasMetadata(AlignedMark);
}

bool Access::isShuffled() const {
  return Writes ? isa<ShuffleVectorInst>(Inst->getOperand(0))
                : any_of(Inst->users(), IsaPred<ShuffleVectorInst>);
}

} // namespace cortune
