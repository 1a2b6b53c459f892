#include "plan/emit/Conditions.h"

#include "plan/emit/neon/Carries.h"
#include "support/Blocks.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Each call gives the value that is true if the condition is violated.
struct Violation {
  Value *operator()(const condition::Apart &Apart) const {
    return (Apart.Window != 0 ? P.Overlap.hazard(Apart.Pair, Apart.Window)
                              : P.Overlap.contact(Apart.Pair))
        .emit(Expander, Builder);
  }

  Value *operator()(const condition::Trails &Trails) const {
    Value *Overtakes =
        P.Overlap.overtaking(Trails.Pair).emit(Expander, Builder);
    return Builder.CreateAnd((*this)(condition::Apart{Trails.Pair, 0}),
                             Overtakes);
  }

  Value *operator()(const condition::RowsApart &Apart) const {
    const auto Expanded = [&](const SCEV *S) {
      return Expander.expandCodeFor(S, nullptr, Builder.GetInsertPoint());
    };
    const LoadInst &Row = *Apart.Pair.Other->Row;
    const auto [List, Place] = P.Memory.find(Row);
    const auto [Loading, Step] = List.InnerSteps.front();
    const OverlapTest Test = P.Overlap.contact(Apart.Pair);
    Rows.push_back({Builder.CreatePtrAdd(ValueOf(List.Start),
                                         Builder.getInt32(Place.Offset)),
                    ValueOf(Step), Expanded(P.Control.Repeats.lookup(Loading)),
                    Row.getAlign(), Expanded(Test.Value),
                    Expanded(Test.Limit)});
    return Builder.getFalse();
  }

  Value *operator()(const condition::NoWrap &NoWrap) const {
    return Expander.expandCodeForPredicate(NoWrap.Predicate,
                                           &*Builder.GetInsertPoint());
  }

  // The source may never look at an invariant, so it may be poison.
  Value *operator()(const condition::HasValue &Has) const {
    return Builder.CreateFreeze(
        Builder.CreateICmpNE(Has.Invariant, Has.Wanted));
  }

  Value *operator()(const condition::InRange &InRange) const {
    const Node &Factor = *InRange.Invariant;
    const auto Number = [&](Wide Value) {
      return ConstantInt::getSigned(Factor.Source->getType(), int64_t(Value));
    };
    return Builder.CreateICmpUGT(
        Builder.CreateSub(Builder.CreateFreeze(Factor.Source),
                          Number(Factor.Range.Lo)),
        Number(Factor.Range.Hi - Factor.Range.Lo));
  }

  Value *operator()(const condition::InPage &InPage) const {
    const Node &Table = *InPage.Lookup;
    Value *First =
        Builder.CreateAdd(Builder.CreatePtrToInt(ValueOf(Table.From->Start),
                                                 Builder.getInt32Ty()),
                          Builder.getInt32(Table.Offset));
    return Builder.CreateICmpUGT(
        Builder.CreateAnd(First, SmallestPage - 1),
        Builder.getInt32(SmallestPage -
                         alignTo(uint64_t(Table[1]->value()), RowBytes)));
  }

  Value *operator()(const condition::Aligned &Aligned) const {
    const Walk &W = *Aligned.Of;
    Value *Bits = Builder.CreateOr(
        Builder.CreatePtrToInt(ValueOf(W.Start), Builder.getInt32Ty()),
        ValueOf(W.Step));
    for (const Walk::InnerStep &Inner : W.InnerSteps)
      Bits = Builder.CreateOr(Bits, ValueOf(Inner.Step));
    return Builder.CreateFreeze(
        Builder.CreateIsNotNull(Builder.CreateAnd(Bits, W.Tested.value() - 1)));
  }

  Plan &P;
  const Invariants &ValueOf;
  SCEVExpander &Expander;
  IRBuilder<> &Builder;
  SmallVectorImpl<RowTest> &Rows;
};

} // namespace

void RowTest::emit(IRBuilder<> &Builder,
                   function_ref<void(Value *)> FailIf) const {
  PlainLoop Index(Builder, Builder.getInt32(0), "neon.rows");
  Value *Row = Builder.CreatePtrToInt(
      Builder.CreateAlignedLoad(Builder.getPtrTy(),
                                advanced(Builder, First, Step, Index.Phi),
                                Alignment),
      Builder.getInt32Ty());
  FailIf(Builder.CreateICmpULT(Builder.CreateSub(Distance, Row), Limit));
  Value *Next = Builder.CreateAdd(Index.Phi, Builder.getInt32(1));
  Index.repeatWhile(Builder.CreateICmpNE(Index.Phi, Repeats), Next);
}

Tests emitTests(Plan &P, const Invariants &ValueOf, SCEVExpander &Expander,
                IRBuilder<> &Builder) {
  Tests Result{Builder.getFalse(), Builder.getFalse(), Builder.getFalse()};
  const Violation Violated{P, ValueOf, Expander, Builder, Result.Rows};
  for (const Condition &Each : P.Conditions) {
    Value *&Any = !P.Control.Guesses.empty() &&
                          std::holds_alternative<condition::HasValue>(Each)
                      ? Result.WrongGuess
                      : Result.Fail;
    Any = Builder.CreateOr(std::visit(Violated, Each), Any);
  }
  for (const Suspect &Pair : P.Overlap.Suspects)
    if (Overlaps::mayOverwrite(Pair) &&
        any_of(P.Body->Buffers, [&](const Scratch &Buffer) {
          return Buffer.What == Scratch::Holds::Snapshot &&
                 (Buffer.Of == Pair.Writer || Buffer.Of == Pair.Other);
        }))
      Result.MayOverwrite = Builder.CreateOr(
          Violated(condition::Apart{Pair, 0}), Result.MayOverwrite);
  return Result;
}

} // namespace cortune::plan
