#include "plan/emit/Search.h"

#include "analysis/Loops.h"
#include "plan/emit/FloatGuard.h"
#include "plan/emit/Scalar.h"
#include "plan/emit/neon/Stage.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Byte lanes can count the registers of this many iterations.
constexpr unsigned LongestSpan = 1024;

Value *emitSpans(Plan &P, const Invariants &ValueOf, const SearchInputs &In,
                 IRBuilder<> &Builder) {
  const Search &S = *P.Finder;
  const auto Least = [&](Value *A, Value *B) {
    return Builder.CreateBinaryIntrinsic(Intrinsic::umin, A, B);
  };
  const auto Number = [&](unsigned N) { return Builder.getInt32(N); };
  Value *End =
      Builder.CreateAdd(In.First, Builder.CreateAnd(In.Room, -S.Lanes));
  PhiValues Carries = enterLanes(*S.Body, In.Starts, Builder);
  Value *First = In.First;
  if (S.Risks.needsGuard()) {
    First = notBefore(Builder, First);
    for (auto &[Phi, Carry] : Carries)
      Carry = notBefore(Builder, Carry);
  }

  BasicBlock *Before = Builder.GetInsertBlock();
  PlainLoop At(Builder, First, "search");
  carry(Carries, Before, Builder);
  Value *Wanted =
      Builder.CreateAdd(Builder.CreateLShr(At.Phi, 1), Number(S.FirstSpan));
  Value *Trips = Builder.CreateLShr(
      Least(Least(Wanted, Number(LongestSpan)), Builder.CreateSub(End, At.Phi)),
      Log2_32(S.Lanes));
  const Stage Span(P.Control, P.Memory, *S.Body, S.Lanes,
                   {ValueOf, At.Phi, Trips, Carries});
  Instruction &BackEdge = *Span.Regions[1].Block->getTerminator();
  annotate(BackEdge, "llvm.loop.isvectorized", 1);
  annotate(BackEdge, "llvm.loop.unroll.disable");
  markAsPart(BackEdge, P.Control);
  annotate(BackEdge, RankMark, unsigned(Rank::Middling));
  Builder.CreateBr(Span.Regions.front().Block);

  Builder.SetInsertPoint(Span.Regions.back().Block);
  addIncoming(Carries, Span.Carries, Builder);
  Value *Length = Builder.CreateShl(Trips, Log2_32(S.Lanes));
  Value *Next = Builder.CreateAdd(At.Phi, Length);
  Value *Reached = Builder.CreateAdd(At.Phi, Span.Passed);
  At.repeatWhile(Builder.CreateAnd(Builder.CreateICmpEQ(Span.Passed, Length),
                                   Builder.CreateICmpNE(Next, End)),
                 Next);
  return Builder.CreateSub(Reached, In.First);
}

} // namespace

Value *emitSearch(Plan &P, const Invariants &ValueOf, SearchInputs In,
                  IRBuilder<> &Builder) {
  const Search &S = *P.Finder;
  const auto Failing = [&](BasicBlock *Block) {
    const IRBuilderBase::InsertPointGuard Otherwise(Builder);
    Builder.SetInsertPoint(Block);
    In.Fail();
    return Block;
  };
  Value *Status = S.Risks.needsGuard() || S.Risks.Rounds
                      ? guard::readStatus(Builder)
                      : nullptr;
  if (S.Risks.Rounds)
    leaveIf(Builder, guard::hasAny(Builder, Status, guard::RoundingMode),
            Failing(newBlock(Builder, "search.rounds")));
  if (!S.Risks.needsGuard())
    return emitSpans(P, ValueOf, In, Builder);

  FloatGuard Guard(Builder, Status, S.Risks.flags(), 0);
  for (const Walk *W : S.Walks)
    notAfter(Builder, ValueOf(W->Start));
  guard::beginStrip(Builder);
  Value *Count = emitSpans(P, ValueOf, In, Builder);
  Failing(Guard.end({Count, Count, {}}, [] {}));
  return Count;
}

} // namespace cortune::plan
