// cortune-unroll: unrolls small scalar loops whose length is known only at run
// time, which LLVM does not do for these cores.
//
// The counter and the branch of such a loop take a large share of its issue
// slots, and one iteration alone cannot fill the wait for a load. The unrolled
// copy goes in front and the loop itself finishes, so a short run pays for one
// test only. If a test shows that its stores leave its loads alone, the copy
// stores last, so that no load waits for the iteration before.

#include "analysis/Extent.h"
#include "analysis/Loops.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter MaxFactor{"factor", 4, 1, 16,
                              "Most iterations to put into one"};
constexpr Parameter MaxSize{"max-size", 40, 0, 1000,
                            "Most instructions to unroll a loop to"};
constexpr Parameter MaxBlocks{"max-blocks", 3, 1, 16,
                              "Most blocks in a loop to unroll"};
constexpr Parameter MaxCycles{
    "max-cycles", 12, 1, 1000,
    "Cycles of the slowest iteration worth unrolling"};

/// Fewer turns of the copy do not pay for leaving two loops.
constexpr unsigned MinRounds = 4;
constexpr unsigned MaxTests = 2;
constexpr unsigned MaxBlocksAroundSearch = 12;

Verdict obstacleFor(Loop &L, unsigned Factor, const PassContext &Context) {
  if (!mayGrow(L) || hasUnrollTransformation(&L) != TM_Unspecified ||
      getBooleanLoopAttribute(&L, "llvm.loop.unroll.runtime.disable"))
    return refuse(Reason::AlreadyBest, "it is not to be unrolled");
  if (!isMajor(L))
    return refuse(Reason::MinorLoop, "it is a small part of its function");
  if (hasCalls(L, Context))
    return refuse(Reason::Call, "it calls a function");
  const SmallVector<Access> Accesses =
      accessesOf(L, Context.get<LoopAnalysis>());
  if (!Accesses.empty() &&
      all_of(Accesses, [](const Access &Made) { return Made.Writes; }))
    return refuse(Reason::SmallGain, "it only stores, so memory sets its pace");
  if (!L.getExitingBlock() && Context.function().size() > MaxBlocksAroundSearch)
    return refuse(Reason::SmallGain,
                  "a search within larger work usually ends early");
  const auto OnFloats = [](const BasicBlock *Block) {
    return any_of(*Block, [](const Instruction &I) {
      return isa<FPMathOperator, SIToFPInst, UIToFPInst>(I) && !isa<PHINode>(I);
    });
  };
  if (Factor < 2 || any_of(L.blocks(), OnFloats) ||
      L.getNumBlocks() > static_cast<unsigned>(Context[MaxBlocks]) ||
      cyclesOf(L, Context) > Context[MaxCycles])
    return refuse(Reason::AlreadyBest,
                  "its branch is a small part of its work");
  const unsigned MaxTrips =
      Context.get<ScalarEvolutionAnalysis>().getSmallConstantMaxTripCount(&L);
  if (MaxTrips != 0 && MaxTrips <= MinRounds * Factor)
    return refuse(Reason::AlreadyBest, "it is short");
  return std::nullopt;
}

/// A load and a store that must be tested at run time.
struct Conflict {
  Extent Loaded;
  Extent Stored;
  /// Working in place is harmless: each element is read, then written.
  bool MayCoincide;
};

/// Nothing if the stores of \p L cannot wait, or gain nothing by it.
std::optional<SmallVector<Conflict, MaxTests>>
conflictsOf(Loop &L, const PassContext &Context) {
  if (L.getNumBlocks() > 1 || !isTransparent(L))
    return std::nullopt;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const SmallVector<Access> Accesses =
      accessesOf(L, Context.get<LoopAnalysis>());
  SmallVector<Conflict, MaxTests> Conflicts;
  for (const Access &Store : Accesses) {
    for (const Access &Load : Accesses) {
      if (!Store.Writes || !isa<LoadInst>(Load.Inst) ||
          !mayEverOverlap(Load, Store, Order::StoreFirst, Context))
        continue;
      const SCEV *From = Evolution.getSCEV(Load.pointer());
      const SCEV *To = Evolution.getSCEV(Store.pointer());
      const auto Loaded = Extent::of(Load, L, Context);
      const auto Stored = Extent::of(Store, L, Context);
      if (!Loaded || !Stored)
        return std::nullopt;
      const auto IsElementwise = [&](const Extent &Range, const SCEV *Address) {
        return isa<SCEVAddRecExpr>(Address) && Range.Step == Stored->Step &&
               Range.High - Range.Low == Store.Bytes &&
               std::abs(Range.Step) >= Store.Bytes;
      };
      const bool MayCoincide = IsElementwise(*Loaded, From) &&
                               IsElementwise(*Stored, To) &&
                               Load.Inst->comesBefore(Store.Inst);
      if (MayCoincide && From == To)
        continue;
      if (Conflicts.size() == MaxTests ||
          Evolution.getPointerBase(From) == Evolution.getPointerBase(To))
        return std::nullopt;
      Conflicts.push_back({*Loaded, *Stored, MayCoincide});
    }
  }
  return Conflicts;
}

void storeLast(BasicBlock &Body) {
  SmallVector<Instruction *> Stores;
  for (Instruction &I : Body)
    if (isa<StoreInst>(I))
      Stores.push_back(&I);
  for (Instruction *Store : Stores)
    Store->moveBefore(Body.getTerminator()->getIterator());
}

bool unrollLoop(Loop &L, const PassContext &Context) {
  if (isRemainder(L) || isForLargeData(L) || usesVectors(L) ||
      !L.getLoopLatch())
    return false;
  const unsigned Factor = bit_floor(std::min<unsigned>(
      Context[MaxFactor], Context[MaxSize] / std::max(1U, sizeOf(L, Context))));
  if (const Verdict Obstacle = obstacleFor(L, Factor, Context)) {
    Context.declined(L, *Obstacle);
    return false;
  }
  if (!canonicalize(L, Context))
    return true;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const SCEV *Repeats = repeatsOf(L, Context);
  if (!Repeats) {
    Context.declined(L, Reason::UnknownTrips,
                     "its length is not known when it starts");
    return true;
  }
  Context.applied(L, "Unrolled", "unrolled " + Twine(Factor) + " times");
  const auto Conflicts = conflictsOf(L, Context);
  Loop *Unrolled = &L;
  if (Evolution.getSmallConstantTripMultiple(&L, L.getLoopLatch()) % Factor !=
          0 ||
      (Conflicts && !Conflicts->empty())) {
    IRBuilder<> Builder(L.getLoopPreheader()->getTerminator());
    Value *Count = computeBefore(Repeats, L, Context);
    Value *Trips = Builder.CreateAnd(Count, Builder.getInt32(-Factor));
    SCEVExpander Expander(Evolution, "unroll");
    ApartTest Test(*L.getLoopPreheader(), Repeats, Expander);
    Test.require(
        Builder.CreateICmpUGE(Count, Builder.getInt32(MinRounds * Factor)));
    if (Conflicts)
      for (const Conflict &Each : *Conflicts)
        Test.require(Each.Loaded, Each.Stored, Each.MayCoincide);
    Expander.clear();
    Unrolled = &splitOffFront(L, Test.result(), Trips, Context);
    markAsRemainder(L);
  }
  if (unroll(*Unrolled, Factor, Context) && Conflicts &&
      Unrolled->getNumBlocks() == 1)
    storeLast(*Unrolled->getHeader());
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  return changeInnermostLoops(Context,
                              [&](Loop &L) { return unrollLoop(L, Context); });
}

const PassInfo Info("cortune-unroll",
                    "Unrolls small scalar loops of unknown length",
                    {&MaxFactor, &MaxSize, &MaxBlocks, &MaxCycles}, run);

} // namespace
} // namespace cortune
