#include "plan/emit/Rounds.h"

#include "plan/emit/Scalar.h"
#include "support/Blocks.h"

using namespace llvm;

namespace cortune::plan {

/// No counted exit comes this soon.
void Rounds::emitFront() {
  BasicBlock *Entry = Builder.GetInsertBlock();
  PlainLoop Left(Builder, Builder.getInt32(P.Finder->Front), "front");
  const PhiValues Phis = carry(Starts, Entry, Builder);
  for (unsigned Copy = 0; Copy < P.Finder->FrontUnroll; ++Copy)
    emitIteration(P.loop(), Starts, /*EndsAtLatch=*/true, Builder,
                  P.Control.Settled);
  addIncoming(Phis, Starts, Builder);
  Value *Fewer =
      Builder.CreateSub(Left.Phi, Builder.getInt32(P.Finder->FrontUnroll));
  Left.repeatWhile(Builder.CreateIsNotNull(Fewer), Fewer);
}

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
  const unsigned Front = P.Finder ? P.Finder->Front : 0;
  leaveShortRuns(P.loop(), Total, Front + P.MinTrips + P.KeepsLast, Starts,
                 Builder);
  if (P.Finder)
    emitFront();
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
  Done = Carry(Builder.getInt32(Front), Builder.CreateAdd(Reached, Budget));
  LastBudget = Carry(Builder.getInt32(2), Budget);
  annotate(*Builder.CreateBr(Again), "llvm.loop.unroll.disable");

  BackEdge = pauseAfter(P.loop(), Budget, Pause, P.Control.Loops);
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
  Value *Touched = Builder.CreateSub(Next, Number(Stride));
  if (AllocaInst *Slot = Witnessed.lookup(&W))
    Touched = Builder.CreatePtrToInt(
        Builder.CreateLoad(Builder.getPtrTy(), Slot), Builder.getInt32Ty());
  Value *Offset = Builder.CreateSub(
      Next, Builder.CreateAnd(Touched, Number(-SmallestPage)));
  Constant *Last = Number(SmallestPage - (W.High - W.Low));
  Value *Steps = Number(-1);
  if (Stride != 0) {
    Steps = Builder.CreateUDiv(Stride > 0 ? Builder.CreateSub(Last, Offset)
                                          : Offset,
                               Number(std::abs(Stride)));
    if (!P.Finder || !P.Finder->ReadsAhead)
      Steps = Builder.CreateAdd(Steps, Number(1));
  }
  Value *IsWithin = Builder.CreateICmpULE(Offset, Last);
  if (Witnessed.contains(&W))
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

Value *Rounds::longerPause(unsigned Most, Value *Least) {
  Value *Longer = Builder.CreateBinaryIntrinsic(
      Intrinsic::umin, Builder.CreateShl(LastBudget, 1),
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
