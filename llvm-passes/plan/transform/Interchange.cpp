// Turns a nest that walks down columns into one that walks along rows.
//
//   for (x = 0; x < width; x++)
//     for (y = 1; y < height; y++)
//       image[y * width + x] += image[(y - 1) * width + x];
//
// That is right if:
//  1. the outer loop only prepares the inner one, and both only count;
//  2. no access depends on one in an earlier column and a later row;
//  3. no row reaches into the next, and other arrays lie apart. Those are
//  tested.

#include "plan/transform/Reshape.h"

#include "analysis/Loops.h"
#include "analysis/Streams.h"
#include "plan/emit/neon/Carries.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// A step of this many bytes leaves the cache line.
constexpr int64_t FarBytes = 32;
constexpr int64_t MostRowsApart = 2;
/// Fewer are the channels of a frame or a pixel.
constexpr unsigned FewestColumns = 12;

const SCEV *rowStepOf(const Walk &W) {
  return W.InnerSteps.size() == 1 ? W.InnerSteps[0].Step : nullptr;
}

bool goesDown(const Walk &W) {
  const auto *Fixed = dyn_cast_or_null<SCEVConstant>(rowStepOf(W));
  return rowStepOf(W) && (!Fixed || Fixed->getAPInt().abs().uge(FarBytes)) &&
         W.stride() && std::abs(*W.stride()) < FarBytes;
}

/// How many rows and bytes \p B lies from \p A.
std::optional<std::pair<int64_t, int64_t>>
distanceOf(const SCEV *A, const SCEV *B, const SCEV *Row,
           ScalarEvolution &Evolution) {
  std::optional<std::pair<int64_t, int64_t>> Best;
  for (int64_t Rows = -MostRowsApart; Rows <= MostRowsApart; ++Rows) {
    const SCEV *Moved = Evolution.getAddExpr(
        A, Evolution.getMulExpr(
               Row, Evolution.getConstant(Row->getType(), Rows, true)));
    const SCEV *Rest = Evolution.getMinusSCEV(B, Moved);
    if (const auto *Bytes = dyn_cast<SCEVConstant>(Rest);
        Bytes && Bytes->getAPInt().abs().ult(FarBytes) &&
        (!Best || Bytes->getAPInt().abs().ult(std::abs(Best->second))))
      Best = {Rows, Bytes->getAPInt().getSExtValue()};
  }
  return Best;
}

/// If \p Phi holds what the row before has stored: the load that it starts
/// from, and the step of a row.
std::pair<LoadInst *, const SCEV *> reloadOf(PHINode &Phi, const Loop &Inner,
                                             ScalarEvolution &Evolution) {
  auto *First = dyn_cast<LoadInst>(
      Phi.getIncomingValueForBlock(Inner.getLoopPreheader()));
  if (!First || !First->hasOneUse() || !Inner.getParentLoop()->contains(First))
    return {};
  for (Instruction &I : *Inner.getLoopLatch()) {
    if (!isa<StoreInst>(I) ||
        I.getOperand(0) != Phi.getIncomingValueForBlock(Inner.getLoopLatch()))
      continue;
    const auto *To =
        dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(I.getOperand(1)));
    if (To && To->getLoop() == &Inner &&
        Evolution.getMinusSCEV(To->getStart(),
                               Evolution.getSCEV(First->getPointerOperand())) ==
            To->getOperand(1))
      return {First, To->getOperand(1)};
  }
  return {};
}

const SCEV *stepOf(PHINode &Phi, const Loop &L, const Nest &N) {
  const auto *Counter =
      N.Evolution.isSCEVable(Phi.getType())
          ? dyn_cast<SCEVAddRecExpr>(N.Evolution.getSCEV(&Phi))
          : nullptr;
  return Counter && Counter->getLoop() == &L && Counter->isAffine() &&
                 N.isAvailable(Counter->getOperand(1))
             ? Counter->getOperand(1)
             : nullptr;
}

bool isPair(const Nest &N) {
  return N.Root.getSubLoops().size() == 1 &&
         N.Root.getSubLoops()[0]->isInnermost() && !N.leavesEarly() &&
         N.Preconditions.empty() && N.Assumed.empty();
}

/// True if the outer loop only prepares the inner one, and nothing but memory
/// outlasts either.
bool isPerfect(const Nest &N, const Loop &Inner,
               SmallPtrSetImpl<const Instruction *> &Reloads) {
  for (BasicBlock *Block : N.Root.blocks())
    if (!Inner.contains(Block) &&
        (!N.Reaching.lookup(Block).all() ||
         (Block != N.Root.getLoopLatch() && !Block->getSingleSuccessor()) ||
         any_of(*Block, [&](Instruction &I) {
           return I.mayHaveSideEffects() ||
                  (isa<PHINode>(I) && Block != N.Root.getHeader());
         })))
      return false;
  for (PHINode &Phi : Inner.getHeader()->phis()) {
    if (stepOf(Phi, Inner, N))
      continue;
    const LoadInst *First = reloadOf(Phi, Inner, N.Evolution).first;
    if (!First)
      return false;
    Reloads.insert(First);
  }
  return N.Root.getExitBlock()->phis().empty() &&
         all_of(N.Root.getHeader()->phis(),
                [&](PHINode &Phi) { return stepOf(Phi, N.Root, N); });
}

/// True if the two orders agree about \p Store and \p Other, given that no
/// row reaches into the next. Adds to \p Margin how far the columns differ.
bool keepsOrder(const Walk &A, const Reference &Store, const Walk &B,
                const Reference &Other, bool HasReloads, int64_t &Margin,
                ScalarEvolution &Evolution) {
  const auto At = [&](const Walk &W, const Reference &Made) {
    return Evolution.getAddExpr(
        W.Start, Evolution.getConstant(W.Step->getType(), Made.Offset, true));
  };
  if (A.Step != B.Step || A.InnerSteps != B.InnerSteps)
    return false;
  if (A.InnerSteps.empty())
    return &A == &B && A.High - A.Low <= std::abs(A.stride().value_or(0));
  const auto Apart =
      distanceOf(At(A, Store), At(B, Other), rowStepOf(A), Evolution);
  if (!Apart || !goesDown(A) || A.Step->isZero() ||
      Store.Bytes != Other.Bytes || Apart->second % Store.Bytes != 0 ||
      A.stride().value_or(0) % Store.Bytes != 0)
    return false;
  Margin = std::max(Margin, std::abs(Apart->second) + Store.Bytes);
  if (HasReloads && Other.Writes && &Other != &Store)
    return false;
  return Apart->first * Apart->second * A.stride().value_or(0) >= 0;
}

} // namespace

Value *Interchange::test(Plan &P) {
  Nest &N = P.Control;
  ScalarEvolution &SE = N.Evolution;
  if (!isPair(N))
    return nullptr;
  const auto Strays = [](const Walk &W) {
    return !W.stride() || std::abs(*W.stride()) >= FarBytes || W.IsTable ||
           W.Row;
  };
  const auto StoresDown = [](const Walk &W) {
    return W.writes() && goesDown(W);
  };
  SmallPtrSet<const Instruction *, 2> Reloads;
  if (any_of(P.Memory.Walks, Strays) || none_of(P.Memory.Walks, StoresDown) ||
      !isPerfect(N, *N.Root.getSubLoops()[0], Reloads))
    return nullptr;

  const auto Writers = count_if(P.Memory.Walks, std::mem_fn(&Walk::writes));
  const SCEV *Columns = N.Repeats.lookup(&N.Root);
  SmallVector<OverlapTest> Tests{
      {Columns, SE.getConstant(Columns->getType(), FewestColumns - 1)}};
  for (const Walk &A :
       make_filter_range(P.Memory.Walks, std::mem_fn(&Walk::writes))) {
    int64_t Margin = 0;
    for (const Walk &B : P.Memory.Walks) {
      const auto KeepsOrder = [&](const Reference &Other) {
        return (Reloads.contains(Other.Inst) && Writers == 1) ||
               all_of(A.References, [&](const Reference &Store) {
                 return !Store.Writes ||
                        (Store.InInnerLoop && Other.InInnerLoop &&
                         keepsOrder(A, Store, B, Other, !Reloads.empty(),
                                    Margin, SE));
               });
      };
      if (all_of(B.References, KeepsOrder))
        continue;
      if (&A == &B)
        return nullptr;
      Tests.push_back(P.Overlap.contact({&A, &B, false}));
    }
    if (!rowStepOf(A))
      continue;
    Type *Word = A.Step->getType();
    Tests.push_back(
        {SE.getAbsExpr(rowStepOf(A), false),
         SE.getAddExpr(
             SE.getMulExpr(
                 N.Repeats.lookup(&N.Root),
                 SE.getConstant(Word, std::abs(A.stride().value_or(0)))),
             SE.getConstant(Word, Margin))});
  }
  if (any_of(Tests,
             [&](const OverlapTest &Test) { return Test.outcome(SE) == true; }))
    return nullptr;
  IRBuilder<> Builder(N.Root.getLoopPreheader()->getTerminator());
  SCEVExpander Expander(SE, "interchange");
  Value *Fails = Builder.getFalse();
  for (const OverlapTest &Test : Tests)
    Fails = Builder.CreateOr(Test.emit(Expander, Builder), Fails);
  return Builder.CreateNot(Fails);
}

bool Interchange::onlyCounts(const Nest &N) {
  SmallPtrSet<const Instruction *, 2> Reloads;
  return isPair(N) && isPerfect(N, *N.Root.getSubLoops()[0], Reloads) &&
         Reloads.empty();
}

BasicBlock *Interchange::apply(Nest &N) {
  Loop &Outer = N.Root;
  Loop &Inner = *Outer.getSubLoops()[0];
  const auto Before = [&](const SCEV *S) {
    return SCEVExpander(N.Evolution, "interchange")
        .expandCodeFor(S, nullptr, Outer.getLoopPreheader()->getTerminator());
  };
  const auto TripsOf = [&](const Loop &L) {
    const SCEV *Repeats = N.Repeats.lookup(&L);
    return Before(N.Evolution.getAddExpr(
        Repeats, N.Evolution.getOne(Repeats->getType())));
  };
  struct Moving {
    PHINode *Phi;
    Value *Step;
    LoadInst *Reload;
  };
  SmallVector<Moving> Phis;
  for (Loop *L : {&Outer, &Inner}) {
    for (PHINode &Phi : L->getHeader()->phis()) {
      std::pair<LoadInst *, const SCEV *> Found{nullptr, stepOf(Phi, *L, N)};
      if (!Found.second)
        Found = reloadOf(Phi, *L, N.Evolution);
      Phis.push_back({&Phi, Before(Found.second), Found.first});
    }
  }
  Value *Columns = TripsOf(Outer);
  Value *Rows = TripsOf(Inner);

  IRBuilder<> Builder(Outer.getHeader()->getContext());
  const auto Count = [&](Loop &L, Value *Trips) {
    endAfter(L, Trips);
    Builder.SetInsertPoint(Inner.getHeader(),
                           Inner.getHeader()->getFirstInsertionPt());
    return cast<Instruction>(Builder.CreateSub(Trips, &L.getHeader()->front()));
  };
  // The rest of the outer loop's work moves into the inner one.
  const auto Body = Inner.getHeader()->getFirstInsertionPt();
  for (BasicBlock *Block = Outer.getHeader(); Block != Inner.getHeader();
       Block = Block->getSingleSuccessor())
    Inner.getHeader()->splice(Body, Block, Block->getFirstNonPHIIt(),
                              Block->getTerminator()->getIterator());
  const auto Prepared = Inner.getHeader()->getFirstInsertionPt();
  Value *Row = Count(Outer, Rows);
  Value *Column = Count(Inner, Columns);
  for (const auto &[Phi, Step, Reload] : Phis) {
    const bool IsOuter = Phi->getParent() == Outer.getHeader();
    Value *Start = Phi->getIncomingValueForBlock(
        (IsOuter ? Outer : Inner).getLoopPreheader());
    Builder.SetInsertPoint(IsOuter ? Prepared : Body);
    if (Reload) {
      Builder.SetInsertPoint(Reload);
      Reload->setOperand(
          0, advanced(Builder, Reload->getPointerOperand(), Step, Row));
    }
    Phi->replaceAllUsesWith(
        Reload ? Reload
               : advanced(Builder, Start, Step, IsOuter ? Column : Row));
    Phi->eraseFromParent();
  }
  // What a pragma promised of the old iterations does not hold of the new.
  for (Loop *L : {&Outer, &Inner})
    L->setLoopID(
        makePostTransformationMetadata(Builder.getContext(), L->getLoopID(),
                                       {"llvm.loop.parallel_accesses"}, {}));
  return Inner.getHeader();
}

} // namespace cortune::plan
