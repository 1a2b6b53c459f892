#include "plan/emit/Rounds.h"

#include "plan/emit/Front.h"
#include "plan/emit/Scalar.h"
#include "support/Blocks.h"

using namespace llvm;

namespace cortune::plan {

void Rounds::recordWitnesses(BasicBlock *Entry) {
  BasicBlock &Top = Entry->getParent()->getEntryBlock();
  for (const Walk &W : P.Memory.Walks) {
    if (W.Witnesses.empty())
      continue;
    AllocaInst *Slot = Witnessed[&W] =
        IRBuilder<>(&Top, Top.begin()).CreateAlloca(Builder.getPtrTy());
    Builder.SetInsertPoint(Entry);
    Builder.CreateStore(Constant::getNullValue(Builder.getPtrTy()), Slot);
    for (Instruction *Access : W.Witnesses)
      IRBuilder<>(Access).CreateStore(getLoadStorePointerOperand(Access), Slot);
  }
}

Rounds::Rounds(Plan &P, BasicBlock *Entry, BasicBlock *Again,
               BasicBlock *ScalarEntry, Value *Total, IRBuilder<> &Builder)
    : P(P), Builder(Builder) {
  BasicBlock *Header = P.loop().getHeader();
  BasicBlock *Latch = P.loop().getLoopLatch();
  Type *Word = Builder.getInt32Ty();
  Entry->getTerminator()->eraseFromParent();
  for (PHINode &Phi : Header->phis())
    Starts[&Phi] = Phi.getIncomingValueForBlock(ScalarEntry);
  recordWitnesses(Entry);
  Reached = PHINode::Create(Word, 2, "reached", ScalarEntry->begin());
  Budget = PHINode::Create(Word, 2, "budget", ScalarEntry->begin());
  Builder.SetInsertPoint(Entry);
  ShortRuns Short(P.loop(), Builder);
  unsigned Least = P.MinTrips + P.KeepsLast;
  Value *Made = Builder.getInt32(0);
  if (P.Finder) {
    Short.take(Total, P.Finder->Ahead.fewestTrips(), Starts);
    Made = emitFront(P, Total, Starts, Builder);
    Least += P.Finder->Ahead.Length + 1;
  }
  Short.take(Total, Least, Starts);
  Short.emit();
  BasicBlock *Before = Builder.CreateBr(Again)->getParent();

  Builder.SetInsertPoint(Latch);
  BasicBlock *Pause = newBlock(Builder, "scalar.pause");

  const auto Carry = [&](Value *First, Value *Later) {
    PHINode *Phi = PHINode::Create(First->getType(), 2, "", Again->begin());
    Phi->addIncoming(First, Before);
    Phi->addIncoming(Later, Pause);
    return Phi;
  };
  for (PHINode &Phi : Header->phis())
    Starts[&Phi] = Carry(Starts[&Phi], Phi.getIncomingValueForBlock(Latch));
  Builder.SetInsertPoint(Pause);
  Done = Carry(Made, Builder.CreateAdd(Reached, Budget));
  LastBudget = Carry(Builder.getInt32(2), Budget);
  annotate(*Builder.CreateBr(Again), "llvm.loop.unroll.disable");

  const bool IsCounted =
      !P.Control.leavesEarly() && isa<BranchInst>(Latch->getTerminator());
  Value *Left =
      IsCounted
          ? IRBuilder<>(ScalarEntry->getTerminator()).CreateSub(Total, Reached)
          : nullptr;
  BackEdge = pauseAfter(P.loop(), Budget, Left, Pause, P.Control.Loops);
}

/// The iterations for which \p W stays in the page that was touched last.
Value *Rounds::roomOf(const Walk &W, const Invariants &ValueOf) {
  const int64_t Stride = W.stride().value_or(0);
  const auto Number = [&](int64_t N) { return Builder.getInt32(N); };
  Value *Next = Builder.CreateAdd(
      advanced(Builder,
               Builder.CreatePtrToInt(ValueOf(W.Start), Builder.getInt32Ty()),
               Number(Stride), Done),
      Number(W.Low));
  Value *Touched = nullptr;
  if (AllocaInst *Slot = Witnessed.lookup(&W))
    Touched = Builder.CreatePtrToInt(
        Builder.CreateLoad(Builder.getPtrTy(), Slot), Builder.getInt32Ty());
  // From the start of that page.
  Value *Offset =
      Touched ? Builder.CreateSub(
                    Next, Builder.CreateAnd(Touched, Number(-SmallestPage)))
              : Builder.CreateAdd(
                    Builder.CreateAnd(Builder.CreateSub(Next, Number(Stride)),
                                      Number(SmallestPage - 1)),
                    Number(Stride));
  const int64_t Last = SmallestPage - (W.High - W.Low);
  const int64_t Own = P.Finder && P.Finder->ReadsAhead ? 0 : std::abs(Stride);
  Value *Steps = Number(-1);
  if (Stride != 0)
    Steps = Builder.CreateUDiv(
        Stride > 0 ? Builder.CreateBinaryIntrinsic(Intrinsic::usub_sat,
                                                   Number(Last + Own), Offset)
                   : Builder.CreateAdd(Offset, Number(Own)),
        Number(std::abs(Stride)));
  Value *IsWithin = Stride > 0 ? Builder.getTrue()
                               : Builder.CreateICmpULE(Offset, Number(Last));
  if (Touched)
    IsWithin = Builder.CreateAnd(IsWithin, Builder.CreateIsNotNull(Touched));
  return Builder.CreateSelect(IsWithin, Steps, Number(0));
}

Value *Rounds::room(const Invariants &ValueOf, Value *Left) {
  const auto AtMost = [&](Value *Limit) {
    Left = Builder.CreateBinaryIntrinsic(Intrinsic::umin, Left, Limit);
  };
  if (P.MaxRun != 0)
    AtMost(Builder.getInt32(P.MaxRun));
  for (const Walk &W : P.Memory.Walks)
    if (!W.Witnesses.empty() || (P.Finder && P.Finder->Walks.contains(&W)))
      AtMost(roomOf(W, ValueOf));
  return Left;
}

/// Enough for what the vector loops leave over, and to enter the next page.
Value *Rounds::pause() const {
  return Builder.getInt32(P.TailLanes + (P.Finder ? P.Finder->Lanes : 0) + 2);
}

Value *Rounds::longerPause(unsigned Doublings, unsigned Most, Value *Least) {
  Value *Longer = Builder.CreateBinaryIntrinsic(
      Intrinsic::umin, Builder.CreateShl(LastBudget, Doublings),
      Builder.getInt32(Most));
  return Least ? Builder.CreateBinaryIntrinsic(Intrinsic::umax, Longer, Least)
               : Longer;
}

void Rounds::resume(Value *Iterations, Value *Allowed) {
  Reached->addIncoming(Builder.CreateAdd(Done, Iterations),
                       Builder.GetInsertBlock());
  Budget->addIncoming(Allowed, Builder.GetInsertBlock());
}

} // namespace cortune::plan
