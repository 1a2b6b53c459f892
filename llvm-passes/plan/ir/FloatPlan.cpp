#include "plan/ir/FloatPlan.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace cortune::neon_float {

bool comparesFloats(const Instruction &I) {
  return isa<FCmpInst>(I) && I.getOperand(0)->getType()->isFloatTy();
}

bool isMovable(const Instruction &I) {
  if (!I.getType()->isFloatTy())
    return false;
  if (isa<SelectInst>(I))
    return isa<FCmpInst>(I.getOperand(0)) &&
           comparesFloats(*cast<FCmpInst>(I.getOperand(0)));
  if (isa<SIToFPInst, UIToFPInst>(I))
    return I.getOperand(0)->getType()->getIntegerBitWidth() <= 32;
  if (const auto *Call = dyn_cast<IntrinsicInst>(&I))
    return Call->getIntrinsicID() == Intrinsic::fabs;
  return is_contained({Instruction::FAdd, Instruction::FSub, Instruction::FMul},
                      I.getOpcode()) ||
         isa<UnaryOperator>(I);
}

} // namespace cortune::neon_float
