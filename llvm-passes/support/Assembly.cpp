#include "support/Assembly.h"

#include "llvm/IR/InlineAsm.h"

using namespace llvm;

namespace cortune {
namespace {

std::string constraintFor(const Value *Register) {
  return Register->getType()->isIntOrPtrTy() ? "r" : "w";
}

} // namespace

Value *opaque(IRBuilder<> &Builder, Value *Register) {
  Type *Held = Register->getType();
  CallInst *Call = Builder.CreateCall(
      InlineAsm::get(FunctionType::get(Held, Held, false), OpaqueText,
                     "=" + constraintFor(Register) + ",0",
                     /*hasSideEffects=*/false),
      Register);
  Call->setDoesNotThrow();
  Call->setDoesNotAccessMemory();
  Call->addFnAttr(Attribute::WillReturn);
  return Call;
}

Value *ownCopy(IRBuilder<> &Builder, Value *Word) {
  return barrier(Builder, Word->getType(), OwnCopyText, "=r,r,", Word);
}

CallInst *barrier(IRBuilder<> &Builder, Type *Result, StringRef Text,
                  std::string Constraints, ArrayRef<Value *> Inputs) {
  SmallVector<Type *> Types;
  for (const Value *Input : Inputs)
    Types.push_back(Input->getType());
  Constraints += "~{memory}";
  CallInst *Call = Builder.CreateCall(
      InlineAsm::get(FunctionType::get(Result, Types, false), Text, Constraints,
                     /*hasSideEffects=*/true),
      Inputs);
  Call->setDoesNotThrow();
  return Call;
}

Value *notBefore(IRBuilder<> &Builder, Value *Register) {
  // Assembly takes no integer of an odd width.
  if (Type *Held = Register->getType();
      Held->isIntegerTy() &&
      Held->getIntegerBitWidth() < Builder.getInt32Ty()->getBitWidth())
    return Builder.CreateTrunc(
        notBefore(Builder, Builder.CreateZExt(Register, Builder.getInt32Ty())),
        Held);
  return barrier(Builder, Register->getType(), "",
                 "=" + constraintFor(Register) + ",0,", Register);
}

void notAfter(IRBuilder<> &Builder, Value *Register) {
  barrier(Builder, Builder.getVoidTy(), "", constraintFor(Register) + ",",
          Register);
}

} // namespace cortune
