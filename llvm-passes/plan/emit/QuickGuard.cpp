#include "plan/emit/QuickGuard.h"

#include "support/Blocks.h"
#include "support/FloatStatus.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr StringLiteral PauseName = "cortune.pause";
/// Guards that go straight to the VFP after one has failed.
constexpr unsigned LongestPause = 64;

GlobalVariable &pauseOf(Module &M) {
  Type *Byte = Type::getInt8Ty(M.getContext());
  return *M.getOrInsertGlobal(PauseName, Byte, [&] {
    return new GlobalVariable(M, Byte, /*isConstant=*/false,
                              GlobalValue::InternalLinkage,
                              Constant::getNullValue(Byte), PauseName);
  });
}

/// Gives what \p Fast computes for other blocks a phi in \p After.
SmallVector<std::pair<Instruction *, PHINode *>> resultsOf(BasicBlock &Fast,
                                                           BasicBlock &After) {
  SmallVector<std::pair<Instruction *, PHINode *>> Results;
  for (Instruction &I : Fast) {
    if (!I.isUsedOutsideOfBlock(&Fast))
      continue;
    PHINode *Merged = PHINode::Create(I.getType(), 2, "", After.begin());
    I.replaceUsesOutsideBlock(Merged, &Fast);
    Results.emplace_back(&I, Merged);
  }
  return Results;
}

} // namespace

BasicBlock &addQuickGuard(BasicBlock &Fast) {
  BasicBlock *Before = Fast.getSinglePredecessor();
  BasicBlock *After = Fast.getSingleSuccessor();
  const auto Results = resultsOf(Fast, *After);
  ValueToValueMapTy Copies;
  BasicBlock *Slow = CloneBasicBlock(&Fast, Copies, ".vfp", Fast.getParent());
  remapInstructionsInBlocks(Slow, Copies);

  IRBuilder<> Builder(Fast.getTerminator());
  auto *Test = dyn_cast<FCmpInst>(Fast.getTerminator()->getPrevNode());
  if (Test && !Test->getOperand(0)->getType()->isFloatTy())
    Test = nullptr;
  Before->getTerminator()->eraseFromParent();
  Builder.SetInsertPoint(Before);
  GlobalVariable *Counter = &pauseOf(*Fast.getModule());
  // Threads share the counter, so a race must not be undefined.
  LoadInst *Pause = Builder.CreateLoad(Builder.getInt8Ty(), Counter);
  Pause->setAtomic(AtomicOrdering::Unordered);
  leaveIf(Builder, Builder.CreateIsNotNull(Pause), Slow);
  guard::beginStrip(Builder);
  Builder.CreateBr(&Fast);

  Builder.SetInsertPoint(&Fast);
  BasicBlock *Passed = newBlock(Builder, "neon.passed");
  BasicBlock *Check = newBlock(Builder, "neon.check");
  BasicBlock *Failed = BasicBlock::Create(Fast.getContext(), "neon.failed",
                                          Fast.getParent(), Slow);
  Fast.getTerminator()->setSuccessor(0, Check);
  Builder.SetInsertPoint(Check);
  SmallVector<Value *> Unchecked;
  for (Instruction *Result : make_first_range(Results)) {
    if (isa<FCmpInst>(Result) && Result != Test)
      Unchecked.push_back(Builder.CreateZExt(Result, Builder.getInt32Ty()));
    else if (Result->getType()->isFloatingPointTy() && !isa<LoadInst>(Result))
      Unchecked.push_back(Result);
  }
  // The mask is built while the core would be idle.
  constexpr unsigned Flags = guard::Flushed | guard::RoundingMode;
  Unchecked.push_back(Builder.getInt32(Flags));
  Value *Status = guard::endStrip(Builder, Unchecked, Flags, Failed, Passed,
                                  /*MayFlushAsVfp=*/true, Test);

  Builder.SetInsertPoint(Failed);
  guard::writeStatus(Builder, Builder.CreateAnd(guard::readStatus(Builder),
                                                ~guard::InputDenormal));
  Builder.CreateBr(Slow);
  Builder.SetInsertPoint(Slow, Slow->begin());
  PHINode *Left = Builder.CreatePHI(Pause->getType(), 2);
  Left->addIncoming(Pause, Before);
  Left->addIncoming(Builder.getInt8(LongestPause), Failed);
  Builder.CreateStore(Builder.CreateSub(Left, Builder.getInt8(1)), Counter)
      ->setAtomic(AtomicOrdering::Unordered);

  Builder.SetInsertPoint(Passed);
  for (const auto &[Result, Merged] : Results) {
    Merged->addIncoming(
        Result == Test ? guard::outcomeOf(Builder, *Test, Status) : Result,
        Passed);
    Merged->addIncoming(Copies[Result], Slow);
  }
  Builder.CreateBr(After);
  if (Test)
    Test->eraseFromParent();
  return *Passed;
}

} // namespace cortune::plan
