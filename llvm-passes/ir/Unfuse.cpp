// cortune-unfuse: splits llvm.fmuladd into a multiply and an add.
//
//   %r = call float @llvm.fmuladd.f32(float %a, float %b, float %c)
// becomes
//   %p = fmul float %a, %b
//   %r = fadd float %p, %c
//
// These cores round the product, but LLVM folds the intrinsic as if they did
// not. Results would then depend on which operands an optimisation happens to
// make constant, so the split comes before everything else.

#include "support/PassContext.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace cortune {
namespace {

void split(IntrinsicInst &Call) {
  IRBuilder<> Builder(&Call);
  Builder.setFastMathFlags(Call.getFastMathFlags());
  Value *Product = Builder.CreateFMul(Call.getOperand(0), Call.getOperand(1));
  Value *Sum = Builder.CreateFAdd(Product, Call.getOperand(2));
  Call.replaceAllUsesWith(Sum);
  Call.eraseFromParent();
}

PreservedAnalyses run(PassContext &Context) {
  bool Changed = false;
  for (Instruction &I :
       make_early_inc_range(instructions(Context.function()))) {
    auto *Call = dyn_cast<IntrinsicInst>(&I);
    if (!Call || Call->getIntrinsicID() != Intrinsic::fmuladd)
      continue;
    if (!Changed)
      Context.applied(I, "Unfused",
                      "multiply-adds in this function round their product");
    split(*Call);
    Changed = true;
  }
  if (!Changed)
    return PreservedAnalyses::all();
  return PreservedAnalyses::none().preserveSet<CFGAnalyses>();
}

const PassInfo Info("cortune-unfuse",
                    "Keeps multiply-adds unfused, as these cores run them", {},
                    run);

} // namespace
} // namespace cortune
