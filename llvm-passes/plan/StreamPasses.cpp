#include "plan/StreamPasses.h"

#include "plan/build/BuildStreams.h"
#include "plan/emit/Versions.h"
#include "plan/transform/Align.h"
#include "plan/transform/Prefetch.h"
#include "plan/transform/Unroll.h"
#include "support/IRPass.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Each costs a new analysis of its nest.
constexpr unsigned MaxCopied = 64;

PreservedAnalyses runAlone(PassContext &Context);

const PassInfo Unroll("cortune-unroll",
                      "Unrolls small scalar loops of unknown length",
                      {&unrolling::MaxFactor, &unrolling::MaxSize,
                       &unrolling::MaxBlocks, &unrolling::MaxCycles},
                      runAlone);
const PassInfo Prefetch("cortune-prefetch",
                        "Prefetches the streams of loops that touch much data",
                        {&prefetching::Latency, &prefetching::Line,
                         &prefetching::MaxLines, &prefetching::Large,
                         &prefetching::Tolerance, &prefetching::UnrolledSize,
                         &prefetching::MaxSize, &prefetching::Stores},
                        runAlone);
const PassInfo
    Hint("cortune-align", "Adds alignment hints to NEON loads and stores",
         {&aligning::MinGain, &aligning::MinTrips, &aligning::MaxSize},
         runAlone);

using Transform = Verdict (*)(StreamPlan &, const PassContext &);

/// Each sees what those before it have planned.
const std::pair<const PassInfo *, Transform> Transforms[] = {
    {&Unroll, planUnrolling},
    {&Prefetch, planPrefetches},
    {&Hint, planAlignment},
};

/// \p Wanted has the settings of each transform that is to run.
PreservedAnalyses runPlans(ArrayRef<PassContext> Wanted) {
  const auto ContextOf = [&](const PassInfo *Pass) {
    const auto *Found = find_if(Wanted, [&](const PassContext &Each) {
      return &Each.settings().pass() == Pass;
    });
    return Found == Wanted.end() ? nullptr : Found;
  };
  if (const PassContext *Fetching = ContextOf(&Prefetch))
    prefetchChains(*Fetching);
  const PassContext *Hinting = ContextOf(&Hint);
  if (Hinting)
    hintWhereProved(*Hinting);
  unsigned Copied = 0;
  changeInnermostLoops(Wanted.front(), [&](Loop &L) {
    if (isRemainder(L))
      return false;
    StreamPlan P = buildStreams(L, Wanted.front());
    if (Copied == MaxCopied)
      P.Obstacle =
          refuse(Reason::TooManyLoops, "its function already has " +
                                           Twine(MaxCopied) + " copied loops");
    for (const auto &[Pass, Apply] : Transforms)
      if (const PassContext *Context = ContextOf(Pass))
        if (const Verdict Refused = Apply(P, Context->forLoop(L)))
          Context->declined(L, *Refused);
    Copied += P.ForLargeData || P.Unrolled || !P.Aligned.empty() ? 1 : 0;
    emitVersions(P, Wanted.front());
    return true;
  });
  if (Hinting)
    keepHints(*Hinting);
  return PreservedAnalyses::none()
      .preserve<LoopAnalysis>()
      .preserve<DominatorTreeAnalysis>();
}

PreservedAnalyses runAlone(PassContext &Context) { return runPlans(Context); }

} // namespace

PreservedAnalyses StreamsPass::run(Function &F,
                                   FunctionAnalysisManager &Analyses) const {
  SmallVector<PassContext, std::size(Transforms)> Wanted;
  for (const PassInfo *Pass : make_first_range(Transforms))
    if (const auto Context = contextFor(Settings(*Pass), F, Analyses))
      Wanted.push_back(*Context);
  return Wanted.empty() ? PreservedAnalyses::all()
                        : verified(F, Analyses, runPlans(Wanted), Name);
}

} // namespace cortune::plan
