#include "analysis/Library.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace cortune {

Intrinsic::ID mathsFunctionOf(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  if (!Callee || !Callee->isDeclaration() || Call->isNoBuiltin() ||
      Call->isMustTailCall() || Call->arg_size() != 1)
    return Intrinsic::not_intrinsic;
  const Type *From = Call->getArgOperand(0)->getType();
  StringRef Name = Callee->getName();
  if (!From->isDoubleTy() && !(From->isFloatTy() && Name.consume_back("f")))
    return Intrinsic::not_intrinsic;
  if (Name == "sqrt" && I.getType() == From)
    return Intrinsic::sqrt;
  return StringSwitch<Intrinsic::ID>(I.getType()->isIntegerTy(32) ? Name : "")
      .Case("lrint", Intrinsic::lrint)
      .Case("lround", Intrinsic::lround)
      .Default(Intrinsic::not_intrinsic);
}

bool isComplexRoutine(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee && !I.getType()->isVoidTy() &&
         is_contained({"__mulsc3", "__divsc3"}, Callee->getName());
}

bool testsEqualBytes(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee && Callee->isDeclaration() && !Call->isNoBuiltin() &&
         Call->arg_size() == 3 &&
         is_contained({"memcmp", "bcmp"}, Callee->getName()) &&
         I.getType()->isIntegerTy() && isOnlyUsedInZeroEqualityComparison(Call);
}

} // namespace cortune
