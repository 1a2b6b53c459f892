#include "plan/transform/Jam.h"

#include "analysis/Loops.h"
#include "plan/emit/RunningTotals.h"
#include "llvm/Analysis/DependenceAnalysis.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned Rows = 4;
/// Four copies of more nodes than this do not fit the registers.
constexpr unsigned MaxNodes = 8;
/// In instructions, with the inner loop.
constexpr unsigned MaxOuterSize = 80;

bool isWorthJamming(Plan &P, const Loop &Outer) {
  const Kernel &K = *P.Body;
  const auto IsShared = [&](const Walk &W) {
    return !W.Step->isZero() &&
           P.Control.Evolution.isLoopInvariant(W.Start, &Outer);
  };
  const unsigned OuterTrips =
      P.Control.Evolution.getSmallConstantMaxTripCount(&Outer);
  return !P.takesRounds() && !P.Control.leavesEarly() && K.Winners.empty() &&
         K.Scans.empty() && K.Stores.empty() && K.Histories.empty() &&
         K.Recurrences.empty() && K.Reductions.size() == 1 &&
         K.Live.size() <= MaxNodes && !P.Risks.needsGuard() &&
         any_of(P.Memory.Walks, IsShared) &&
         (OuterTrips == 0 || OuterTrips >= Rows) &&
         !widestLoopSumming(K.Reductions[0], K, P.Control);
}

} // namespace

unsigned jamRows(Plan &P, const PassContext &Context) {
  Nest &N = P.Control;
  Loop *Outer = N.Root.getParentLoop();
  if (!Outer || !N.Root.isInnermost() || Outer->getSubLoops().size() != 1 ||
      findOptionMDForLoop(&N.Root, JammedMark) || !mayGrow(*Outer) ||
      isRemainder(*Outer) ||
      hasUnrollAndJamTransformation(Outer) != TM_Unspecified ||
      hasUnrollTransformation(Outer) != TM_Unspecified ||
      !isWorthJamming(P, *Outer) || sizeOf(*Outer, Context) > MaxOuterSize ||
      !Outer->isLoopSimplifyForm() ||
      !Outer->isRecursivelyLCSSAForm(N.Tree, N.Loops) ||
      !isSafeToUnrollAndJam(Outer, N.Evolution, N.Tree,
                            Context.get<DependenceAnalysis>(), N.Loops))
    return 0;
  addStringMetadataToLoop(&N.Root, JammedMark, 1);
  const LoopUnrollResult Result = UnrollAndJamLoop(
      Outer, Rows, N.Evolution.getSmallConstantTripCount(Outer),
      N.Evolution.getSmallConstantTripMultiple(Outer),
      /*UnrollRemainder=*/false, &N.Loops, &N.Evolution, &N.Tree,
      &N.Assumptions, &Context.get<TargetIRAnalysis>(),
      &Context.get<OptimizationRemarkEmitterAnalysis>());
  return Result == LoopUnrollResult::Unmodified ? 0 : Rows;
}

} // namespace cortune::plan
