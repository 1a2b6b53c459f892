// cortune-unroll: unrolls small scalar loops whose length is known only at run
// time, which LLVM does not do for these cores.
//
// The counter and the branch of such a loop take a large share of its issue
// slots, and one iteration alone cannot fill the wait for a load. The unrolled
// copy goes in front and the loop itself finishes, so a short run pays for one
// test only.

#include "support/LoopCycles.h"
#include "support/Loops.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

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

StringRef obstacleFor(Loop &L, unsigned Factor, const PassContext &Context) {
  if (!mayGrow(L) || hasUnrollTransformation(&L) != TM_Unspecified ||
      getBooleanLoopAttribute(&L, "llvm.loop.unroll.runtime.disable"))
    return "it is not to be unrolled";
  if (isRarelyReached(L, Context))
    return "it is rarely reached";
  if (hasCalls(L, Context))
    return "it calls a function";
  const LoopCycles Cycles = LoopCycles::of(L, Context);
  if (Factor < 2 || Cycles.Arithmetic > Cycles.Issue ||
      L.getNumBlocks() > static_cast<unsigned>(Context[MaxBlocks]) ||
      Cycles.total() > Context[MaxCycles])
    return "its branch is a small part of its work";
  const unsigned MaxTrips =
      Context.get<ScalarEvolutionAnalysis>().getSmallConstantMaxTripCount(&L);
  if (MaxTrips != 0 && MaxTrips <= MinRounds * Factor)
    return "it is short";
  return "";
}

bool unrollLoop(Loop &L, const PassContext &Context) {
  if (isRemainder(L) || isForLargeData(L) || usesVectors(L) ||
      !L.getLoopLatch())
    return false;
  const unsigned Factor = bit_floor(std::min<unsigned>(
      Context[MaxFactor], Context[MaxSize] / std::max(1U, sizeOf(L, Context))));
  if (const StringRef Obstacle = obstacleFor(L, Factor, Context);
      !Obstacle.empty()) {
    Context.declined(L, "Unsuitable", Obstacle);
    return false;
  }
  if (!canonicalize(L, Context))
    return true;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const SCEV *Repeats = repeatsOf(L, Context);
  if (!Repeats) {
    Context.declined(L, "UnknownLength",
                     "its length is not known when it starts");
    return true;
  }
  Context.applied(L, "Unrolled", "unrolled " + Twine(Factor) + " times");
  if (Evolution.getSmallConstantTripMultiple(&L, L.getLoopLatch()) % Factor ==
      0) {
    unroll(L, Factor, Context);
    return true;
  }
  IRBuilder<> Builder(L.getLoopPreheader()->getTerminator());
  Value *Count = computeBefore(Repeats, L, Context);
  Value *IsLong =
      Builder.CreateICmpUGE(Count, Builder.getInt32(MinRounds * Factor));
  Value *Trips = Builder.CreateAnd(Count, Builder.getInt32(-Factor));
  unroll(splitOffFront(L, IsLong, Trips, Context), Factor, Context);
  markAsRemainder(L);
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
