// cortune-round: replaces calls of lrint and lrintf by the instruction `vcvtr`.
//
// Audio code rounds every sample with them. The C library takes some thirty
// instructions, LLVM knows no other way, and the VFP converts in the current
// rounding mode with one.

#include "analysis/Library.h"
#include "support/PassContext.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace cortune {
namespace {

bool roundsToWord(const CallInst &Call) {
  if (!Call.getType()->isIntegerTy(32) || Call.arg_size() != 1)
    return false;
  const Type *From = Call.getArgOperand(0)->getType();
  if (!From->isFloatTy() && !From->isDoubleTy())
    return false;
  return Call.getIntrinsicID() == Intrinsic::lrint ||
         mathsFunctionOf(Call) == Intrinsic::lrint;
}

void replace(CallInst &Call) {
  IRBuilder<> Builder(&Call);
  Value *Input = Call.getArgOperand(0);
  const bool IsDouble = Input->getType()->isDoubleTy();
  auto *Signature =
      FunctionType::get(Builder.getFloatTy(), Input->getType(), false);
  // It has a side effect only so that it stays where the rounding mode is
  // right.
  CallInst *Bits = Builder.CreateCall(
      InlineAsm::get(Signature,
                     IsDouble ? "vcvtr.s32.f64 $0, $1" : "vcvtr.s32.f32 $0, $1",
                     IsDouble ? "=t,w" : "=t,t", /*hasSideEffects=*/true),
      Input);
  Bits->setDoesNotThrow();
  Call.replaceAllUsesWith(Builder.CreateBitCast(Bits, Call.getType()));
  Call.eraseFromParent();
}

PreservedAnalyses run(PassContext &Context) {
  bool Changed = false;
  for (Instruction &I :
       make_early_inc_range(instructions(Context.function()))) {
    auto *Call = dyn_cast<CallInst>(&I);
    if (!Call || Call->isMustTailCall() || !roundsToWord(*Call))
      continue;
    // Every NEON unit comes with a VFP that has both precisions.
    if (!Context.mayAddNeon()) {
      Context.declined(I, Reason::NoInstruction,
                       "this function may not gain float instructions");
      continue;
    }
    Context.applied(I, "Inlined",
                    "rounds with one instruction instead of a call");
    replace(*Call);
    Changed = true;
  }
  if (!Changed)
    return PreservedAnalyses::all();
  return PreservedAnalyses::none().preserveSet<CFGAnalyses>();
}

const PassInfo Info("cortune-round",
                    "Replaces calls of lrint by an instruction", {}, run);

} // namespace
} // namespace cortune
