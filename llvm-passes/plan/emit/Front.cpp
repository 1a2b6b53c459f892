#include "plan/emit/Front.h"

#include "plan/emit/Scalar.h"
#include "support/Blocks.h"
#include "support/Testing.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// True if the loads of the front lie in the pages of those just \p Touched.
Value *staysInPages(const Search::Front &Ahead, ArrayRef<Value *> Touched,
                    IRBuilder<> &Builder) {
  // A multiple of this is an immediate operand.
  constexpr unsigned Grain = 16;
  Value *Stays = Builder.getTrue();
  for (const auto &[Each, Address] : zip_equal(Ahead.Early, Touched)) {
    const unsigned Reach =
        alignTo(Ahead.Length * std::abs(Each.Stride) + WordBits / 8, Grain);
    Value *Offset =
        Builder.CreateAnd(Builder.CreatePtrToInt(Address, Builder.getInt32Ty()),
                          SmallestPage - 1);
    Stays = Builder.CreateAnd(
        Each.Stride < 0 ? Builder.CreateICmpUGE(Offset, Builder.getInt32(Reach))
                        : Builder.CreateICmpULT(
                              Offset, Builder.getInt32(SmallestPage - Reach)),
        Stays);
  }
  return testing::mayFail(Builder, Stays);
}

/// Makes \p Length iterations, a positive multiple of the copies. No counted
/// exit comes this soon.
void emitUnrolled(const Plan &P, Value *Length, ArrayRef<Value *> Touched,
                  PhiValues &State, IRBuilder<> &Builder) {
  const Search::Front &Ahead = P.Finder->Ahead;
  BasicBlock *Before = Builder.GetInsertBlock();
  PlainLoop Made(Builder, Builder.getInt32(0), "front");
  const PhiValues Phis = carry(State, Before, Builder);
  const auto LoadsOf = [&](unsigned Copy) {
    DenseMap<Value *, Value *> StandIns = P.Control.Settled;
    for (const auto &[Each, Address] : zip_equal(Ahead.Early, Touched)) {
      Value *Steps = Builder.CreateAdd(Made.Phi, Builder.getInt32(Copy + 1));
      Value *Place = Builder.CreatePtrAdd(
          Address, Builder.CreateMul(Steps, Builder.getInt32(Each.Stride)));
      // LLVM would sink any other load to its use.
      StandIns[Each.Load] = Builder.CreateAlignedLoad(
          Each.Load->getType(), Place, Each.Load->getAlign(),
          /*isVolatile=*/true);
    }
    return StandIns;
  };
  DenseMap<Value *, Value *> Next = LoadsOf(0);
  for (const unsigned Copy : seq(Ahead.Copies)) {
    const DenseMap<Value *, Value *> Own = Next;
    if (Copy + 1 < Ahead.Copies)
      Next = LoadsOf(Copy + 1);
    emitIteration(P.loop(), State, /*EndsAtLatch=*/true, Builder, Own);
  }
  addIncoming(Phis, State, Builder);
  Value *More = Builder.CreateAdd(Made.Phi, Builder.getInt32(Ahead.Copies));
  Made.repeatWhile(Builder.CreateICmpNE(More, Length), More);
}

} // namespace

Value *emitFront(const Plan &P, Value *Total, PhiValues &State,
                 IRBuilder<> &Builder) {
  const Search::Front &Ahead = P.Finder->Ahead;
  const unsigned Lead = Ahead.Early.empty() ? 0 : 1;
  BasicBlock *End = newBlock(Builder, "front.end");
  IRBuilder<> Joiner(End);
  PHINode *Done = Joiner.CreatePHI(Total->getType(), 3);
  PhiValues Joined;
  for (const auto &[Phi, Start] : State)
    Joined[Phi] = Joiner.CreatePHI(Start->getType(), 3);
  const auto Reach = [&](Value *Iterations) {
    Done->addIncoming(Iterations, Builder.GetInsertBlock());
    addIncoming(Joined, State, Builder);
  };
  const auto GoOnIf = [&](Value *Condition, unsigned Iterations) {
    Reach(Builder.getInt32(Iterations));
    BasicBlock *Next = newBlock(Builder, "front.go");
    Builder.CreateCondBr(Condition, Next, End);
    Builder.SetInsertPoint(Next);
  };

  GoOnIf(Builder.CreateICmpUGE(Total, Builder.getInt32(Ahead.fewestTrips())),
         0);
  SmallVector<Value *, 2> Touched;
  for (const Search::EarlyLoad &Each : Ahead.Early)
    Touched.push_back(Each.Load->getPointerOperand());
  if (Lead != 0) {
    emitIteration(P.loop(), State, /*EndsAtLatch=*/true, Builder,
                  P.Control.Settled, Touched);
    GoOnIf(staysInPages(Ahead, Touched, Builder), Lead);
  }
  Value *Length = Builder.CreateBinaryIntrinsic(
      Intrinsic::umin,
      Builder.CreateAnd(Builder.CreateSub(Total, Builder.getInt32(Lead + 1)),
                        -Ahead.Copies),
      Builder.getInt32(Ahead.Length));
  emitUnrolled(P, Length, Touched, State, Builder);
  Reach(Builder.CreateAdd(Length, Builder.getInt32(Lead)));
  Builder.CreateBr(End);
  Builder.SetInsertPoint(End);
  State = Joined;
  return Done;
}

} // namespace cortune::plan
