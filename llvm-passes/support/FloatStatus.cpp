#include "support/FloatStatus.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace cortune::guard {
namespace {

/// Zero and the denormals all lie on one side of such a constant.
bool isFarFromZero(Value *Operand) {
  const APFloat *Constant = nullptr;
  return PatternMatch::match(Operand, PatternMatch::m_APFloat(Constant)) &&
         !Constant->isZero() && !Constant->isDenormal();
}

} // namespace

bool mayFlush(const Function &F, FastMathFlags Flags) {
  return F.getDenormalMode(APFloat::IEEEsingle()) ==
             DenormalMode::getPreserveSign() ||
         (Flags.allowReassoc() && Flags.approxFunc());
}

bool flushCouldChange(const Instruction &I) {
  const auto *Compare = dyn_cast<FCmpInst>(&I);
  return Compare && Compare->getOperand(0)->getType()->isFloatTy() &&
         none_of(Compare->operands(), isFarFromZero) &&
         !mayFlush(*I.getFunction(), I.getFastMathFlags());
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

void writeStatus(IRBuilder<> &Builder, Value *Status) {
  barrier(Builder, Builder.getVoidTy(), "vmsr fpscr, $0", "r,", Status);
}

Value *readStatus(IRBuilder<> &Builder) {
  return barrier(Builder, Builder.getInt32Ty(), "vmrs $0, fpscr", "=r,", {});
}

Value *hasAny(IRBuilder<> &Builder, Value *Status, unsigned Bits) {
  return Builder.CreateIsNotNull(Builder.CreateAnd(Status, Bits));
}

void setFlagsAside(IRBuilder<> &Builder, Value *Status, unsigned Flags) {
  // As IR, the mask would grow to a constant that takes two instructions.
  rarely(Builder, hasAny(Builder, Status, Flags), [&] {
    barrier(Builder, Builder.getInt32Ty(), "bic $0, $1, $2\n\tvmsr fpscr, $0",
            "=r,r,i,", {Status, Builder.getInt32(Flags)});
  });
}

void returnFlags(IRBuilder<> &Builder, Value *Merged, unsigned Flags) {
  rarely(Builder, hasAny(Builder, Merged, Flags),
         [&] { writeStatus(Builder, Merged); });
}

void rarely(IRBuilder<> &Builder, Value *Condition, function_ref<void()> Emit) {
  if (const auto *Fixed = dyn_cast<Constant>(Condition)) {
    if (Fixed->isOneValue())
      Emit();
    return;
  }
  BasicBlock *Here = Builder.GetInsertBlock();
  const auto NewBlock = [&] {
    return BasicBlock::Create(Here->getContext(), "neon.guard",
                              Here->getParent(), Here->getNextNode());
  };
  BasicBlock *After = NewBlock();
  BasicBlock *Then = NewBlock();
  Builder.CreateCondBr(
      Condition, Then, After,
      MDBuilder(Here->getContext()).createUnlikelyBranchWeights());
  Builder.SetInsertPoint(Then);
  Emit();
  Builder.CreateBr(After);
  Builder.SetInsertPoint(After);
}

} // namespace cortune::guard
