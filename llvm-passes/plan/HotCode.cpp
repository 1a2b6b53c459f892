// cortune-hot-code: tells hot code from cold, and spends size on the former.
//
// scalar/Odds.h guesses at branches, and scalar/Inlining.h weighs hot calls.
//
// In a build for size, a function is hot if it is declared so, if a pragma asks
// to vectorise one of its loops, or if a profile finds one among the code that
// takes most of the time. It is then compiled as at -O2, but its other loops
// get no copies. Functions that the profile finds cold pay for that, at -Oz.

#include "analysis/Loops.h"
#include "analysis/SeenSteps.h"
#include "scalar/Inlining.h"
#include "scalar/Odds.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter Share{
    "share", 90, 0, 100,
    "Percent of a profile's counts that the hot code covers"};
constexpr Parameter Guess{"guess", 1, 0, 1,
                          "Guess the odds of branches that have none"};

/// Function attribute: loops that are inlined later are still to be ranked.
constexpr StringLiteral HotMark = "cortune-hot-for-size";
/// LLVM counts a profile's shares in millionths.
constexpr int PerPercent = 10000;
/// Code is cold if this share of the counts can be covered without it.
constexpr int WarmShare = 99 * PerPercent;

bool isAskedFor(const Loop *L) {
  return hasVectorizeTransformation(L) == TM_ForcedByUser;
}

/// Returns whether the function is to be compiled otherwise than the build
/// asks.
bool chooseLevel(const PassContext &Context) {
  Function &F = Context.function();
  // -Oz asks for size at any price.
  if (F.hasMinSize() || F.hasFnAttribute(Attribute::Cold))
    return false;
  const bool WasHot = F.hasFnAttribute(HotMark);
  if (!F.hasOptSize() && !WasHot) {
    limitInlining(Context, /*IsForSize=*/false);
    return false;
  }
  const bool IsDeclared = F.hasFnAttribute(Attribute::Hot);
  const auto Loops = Context.get<LoopAnalysis>().getLoopsInPreorder();
  const ProfileSummaryInfo Summary(*F.getParent());
  const bool IsProfiled = F.hasProfileData() && Context[Share] != 0;
  const auto IsAmong = [&](int Millionths) {
    return [&, Millionths](const BasicBlock *Block) {
      return IsProfiled &&
             Summary.isHotBlockNthPercentile(
                 Millionths, Block, &Context.get<BlockFrequencyAnalysis>());
    };
  };
  const auto RunsOften =
      IsAmong(std::min(Context[Share] * PerPercent, WarmShare));
  const auto IsHot = [&](const Loop *L) {
    const auto Within = L->getLoopsInPreorder();
    return any_of(Within, isAskedFor) || any_of(L->blocks(), RunsOften);
  };
  if (!IsDeclared && !WasHot && none_of(Loops, IsHot)) {
    if (!Summary.hasProfileSummary() || Context[Share] == 0 ||
        any_of(make_pointer_range(F), IsAmong(WarmShare)))
      return false;
    F.addFnAttr(Attribute::MinSize);
    Context.applied(F.front().front(), "Cold",
                    "is compiled as at -Oz, as the profile finds it cold");
    return true;
  }

  F.removeFnAttr(Attribute::OptimizeForSize);
  F.addFnAttr(HotMark);
  if (!IsDeclared) {
    limitInlining(Context, /*IsForSize=*/true);
    for (Loop *L : Loops) {
      setRank(*L, !IsHot(L)    ? Rank::Negligible
                  : IsProfiled ? Rank::Middling
                               : Rank::Major);
      if (IsProfiled && !IsHot(L) &&
          hasUnrollTransformation(L) == TM_Unspecified)
        L->setLoopAlreadyUnrolled();
    }
  }
  if (!WasHot)
    Context.applied(F.front().front(), "Hot",
                    "is compiled for speed, although the build is for size");
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  markSeenSteps(Context.function());
  bool Changed = chooseLevel(Context);
  Changed |= Context[Guess] != 0 && guessOdds(Context);
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

const PassInfo Info("cortune-hot-code",
                    "Tells hot code from cold, and spends size on the former",
                    {&Share, &inlining::ForSpeed, &inlining::ForSize, &Guess,
                     &odds::ErrorOdds, &odds::SlowOdds, &odds::StatusOdds},
                    run);

} // namespace
} // namespace cortune
