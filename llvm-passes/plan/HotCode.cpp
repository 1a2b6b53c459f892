// cortune-hot-code: lets the hot code of a build for size be fast.
//
// A function is hot if it is declared so, if a pragma asks to vectorise one of
// its loops, or if a profile finds one among the code that takes most of the
// time. It is then compiled as at -O2, but its other loops get no copies.

#include "analysis/Loops.h"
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

/// Function attribute: loops that are inlined later are still to be ranked.
constexpr StringLiteral HotMark = "cortune-hot-for-size";
/// LLVM counts a profile's shares in millionths.
constexpr int PerPercent = 10000;

bool isAskedFor(const Loop *L) {
  return hasVectorizeTransformation(L) == TM_ForcedByUser;
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  // -Oz asks for size at any price.
  const bool WasHot = F.hasFnAttribute(HotMark);
  if ((!F.hasOptSize() && !WasHot) || F.hasMinSize() ||
      F.hasFnAttribute(Attribute::Cold))
    return PreservedAnalyses::all();
  const bool IsDeclared = F.hasFnAttribute(Attribute::Hot);
  const auto Loops = Context.get<LoopAnalysis>().getLoopsInPreorder();
  std::optional<ProfileSummaryInfo> Summary;
  if (F.hasProfileData() && Context[Share] != 0)
    Summary.emplace(*F.getParent());
  const auto RunsOften = [&](const BasicBlock *Block) {
    return Summary &&
           Summary->isHotBlockNthPercentile(
               std::min(Context[Share] * PerPercent, 99 * PerPercent), Block,
               &Context.get<BlockFrequencyAnalysis>());
  };
  const auto IsHot = [&](const Loop *L) {
    const auto Within = L->getLoopsInPreorder();
    return any_of(Within, isAskedFor) || any_of(L->blocks(), RunsOften);
  };
  if (!IsDeclared && !WasHot && none_of(Loops, IsHot))
    return PreservedAnalyses::all();

  F.removeFnAttr(Attribute::OptimizeForSize);
  F.addFnAttr(HotMark);
  for (Loop *L : Loops)
    if (!IsDeclared)
      setRank(*L, !IsHot(L) ? Rank::Negligible
                  : Summary ? Rank::Middling
                            : Rank::Major);
  if (!WasHot)
    Context.applied(F.front().front(), "Hot",
                    "is compiled for speed, although the build is for size");
  return PreservedAnalyses::none();
}

const PassInfo Info("cortune-hot-code",
                    "Lets the hot code of a build for size be fast", {&Share},
                    run);

} // namespace
} // namespace cortune
