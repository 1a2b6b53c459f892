// cortune-unroll: unrolls small scalar loops whose length is known only at run
// time, which LLVM does not do for these cores.
//
// The counter and the branch of such a loop take a large share of its issue
// slots, and one iteration alone cannot fill the wait for a load.

#include "support/LoopCycles.h"
#include "support/Loops.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter MaxFactor{"factor", 4, 1, 16,
                              "Most iterations to put into one"};
constexpr Parameter MaxSize{"max-size", 48, 0, 1000,
                            "Most instructions to unroll a loop to"};
constexpr Parameter MaxBlocks{"max-blocks", 1, 1, 16,
                              "Most blocks in a loop to unroll"};
constexpr Parameter MaxCycles{
    "max-cycles", 12, 1, 1000,
    "Cycles of the slowest iteration worth unrolling"};

StringRef obstacleFor(Loop &L, unsigned Factor, const PassContext &Context) {
  if (!mayGrow(L) || hasUnrollTransformation(&L) != TM_Unspecified ||
      getBooleanLoopAttribute(&L, "llvm.loop.unroll.runtime.disable"))
    return "it is not to be unrolled";
  if (hasCalls(L, Context))
    return "it calls a function";
  const LoopCycles Cycles = LoopCycles::of(L, Context);
  if (Factor < 2 || Cycles.Arithmetic > Cycles.Issue ||
      L.getNumBlocks() > static_cast<unsigned>(Context[MaxBlocks]) ||
      Cycles.total() > Context[MaxCycles])
    return "its branch is a small part of its work";
  const unsigned MaxTrips =
      Context.get<ScalarEvolutionAnalysis>().getSmallConstantMaxTripCount(&L);
  if (MaxTrips != 0 && MaxTrips < 4 * Factor)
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
  if (isCheapBefore(Evolution.getExitCount(&L, L.getLoopLatch()), L, Context) &&
      unroll(L, Factor, Context))
    Context.applied(L, "Unrolled", "unrolled " + Twine(Factor) + " times");
  else
    Context.declined(L, "UnknownLength",
                     "its length is not known when it starts");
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
