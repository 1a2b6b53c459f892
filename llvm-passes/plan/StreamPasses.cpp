#include "plan/StreamPasses.h"

#include "plan/build/BuildStreams.h"
#include "plan/emit/Chains.h"
#include "plan/emit/Versions.h"
#include "plan/transform/Align.h"
#include "plan/transform/Prefetch.h"
#include "plan/transform/Unroll.h"
#include "plan/transform/WriteBack.h"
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
const PassInfo
    WriteBack("cortune-postinc",
              "Gives each stream a pointer that advances by write-back",
              {&writing_back::Registers}, runAlone);

using Transform = Verdict (*)(StreamPlan &, const PassContext &);

/// Each sees what those before it have planned.
const std::pair<const PassInfo *, Transform> Transforms[] = {
    {&Unroll, planUnrolling},
    {&Prefetch, planPrefetches},
    {&Hint, planAlignment},
};

const PassContext *contextOf(const PassInfo &Pass,
                             ArrayRef<PassContext> Wanted) {
  const auto *Found = find_if(Wanted, [&](const PassContext &Each) {
    return &Each.settings().pass() == &Pass;
  });
  return Found == Wanted.end() ? nullptr : Found;
}

void addVersions(ArrayRef<PassContext> Wanted) {
  if (const PassContext *Fetching = contextOf(Prefetch, Wanted))
    prefetchChains(*Fetching);
  const PassContext *Hinting = contextOf(Hint, Wanted);
  if (Hinting)
    hintWhereProved(*Hinting);
  unsigned Copied = 0;
  changeInnermostLoops(Wanted.front(), [&](Loop &L) {
    if (isRemainder(L))
      return false;
    StreamPlan P = buildStreams(L, Copies::Some, Wanted.front());
    if (Copied == MaxCopied)
      P.Obstacle =
          refuse(Reason::TooManyLoops, "its function already has " +
                                           Twine(MaxCopied) + " copied loops");
    for (const auto &[Pass, Apply] : Transforms)
      if (const PassContext *Context = contextOf(*Pass, Wanted))
        if (const Verdict Refused = Apply(P, Context->forLoop(L)))
          Context->declined(L, *Refused);
    Copied += P.ForLargeData || P.Unrolled || !P.Aligned.empty() ? 1 : 0;
    emitVersions(P, Wanted.front());
    return true;
  });
  if (Hinting)
    keepHints(*Hinting);
  if (Copied != 0)
    Wanted.front().get<ScalarEvolutionAnalysis>().forgetAllLoops();
}

void addChains(const PassContext &Context) {
  changeInnermostLoops(Context, [&](Loop &L) {
    if (!wantsWriteBack(L, Context))
      return false;
    StreamPlan P = buildStreams(L, Copies::None, Context);
    if (const Verdict Refused = planWriteBack(P, Context))
      Context.declined(L, *Refused);
    emitChains(P, Context);
    return true;
  });
}

/// \p Wanted has the settings of each transform that is to run.
PreservedAnalyses runPlans(ArrayRef<PassContext> Wanted) {
  if (&Wanted.front().settings().pass() != &WriteBack)
    addVersions(Wanted);
  if (const PassContext *Context = contextOf(WriteBack, Wanted))
    addChains(*Context);
  return PreservedAnalyses::none()
      .preserve<LoopAnalysis>()
      .preserve<DominatorTreeAnalysis>();
}

PreservedAnalyses runAlone(PassContext &Context) { return runPlans(Context); }

} // namespace

PreservedAnalyses StreamsPass::run(Function &F,
                                   FunctionAnalysisManager &Analyses) const {
  SmallVector<PassContext, 0> Wanted;
  const auto Ask = [&](const PassInfo *Pass) {
    if (const auto Context = contextFor(Settings(*Pass), F, Analyses))
      Wanted.push_back(*Context);
  };
  for_each(make_first_range(Transforms), Ask);
  Ask(&WriteBack);
  return Wanted.empty() ? PreservedAnalyses::all()
                        : verified(F, Analyses, runPlans(Wanted), Name);
}

} // namespace cortune::plan
