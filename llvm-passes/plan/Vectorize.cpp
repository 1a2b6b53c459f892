// cortune-vectorize and cortune-interleave: turn loops into NEON code.
//
//   for (i = 0; i < n; i++)            vld3.8   {d16-d18}, [r1]!
//     y[i] = (77 * p[3 * i] +          vmull.u8 q10, d16, d0
//             150 * p[3 * i + 1] +     vmlal.u8 q10, d17, d1
//             29 * p[3 * i + 2] +      vmlal.u8 q10, d18, d2
//             128) >> 8;               vrshrn.i16 d16, q10, #8
//                                      vst1.8   {d16}, [r0]!
//
// The two passes share all their code. cortune-interleave takes the loops with
// interleaved accesses, and cortune-vectorize the others. What they decline is
// left to LLVM's vectoriser. docs/vectoriser.md describes the stages.

#include "plan/Vectorize.h"

#include "analysis/Loops.h"
#include "plan/Hold.h"
#include "plan/build/Build.h"
#include "plan/choose/Choose.h"
#include "plan/emit/Rewrite.h"
#include "plan/transform/Jam.h"
#include "plan/transform/Subsampling.h"
#include "support/FloatStatus.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr Parameter Lanes{
    "lanes", 0, 0, 32,
    "Iterations that run side by side, at most; 0 lets the cost model choose"};
constexpr Parameter MinSpeedup{
    "min-speedup", 115, 0, 1000,
    "Estimated speed, in percent of the scalar loop's, that a loop must reach"};
constexpr Parameter Outer{"outer", 1, 0, 1,
                          "Vectorise loops that contain other loops"};
constexpr Parameter ExactFloat{
    "exact-float", 1, 0, 1,
    "Run strict floating point on NEON, behind a check for denormals"};
constexpr Parameter Strip{"strip", 1024, 32, 65536,
                          "Iterations between checks for denormals, at most"};
constexpr Parameter NarrowFactors{
    "narrow-factors",
    0,
    0,
    1,
    "Add a version of the loop for invariant factors that fit 16 bits, so that "
    "its time depends on their values",
    /*IsOptIn=*/true};

constexpr Parameter StoreRaces{
    "store-data-races",
    0,
    0,
    1,
    "Let a conditional store write the old value back in other iterations, as "
    "GCC's -fallow-store-data-races does",
    /*IsOptIn=*/true};

constexpr unsigned MaxNesting = 3;
/// Each loop costs a new analysis of its function.
constexpr unsigned MaxLoops = 100;

unsigned nestingOf(const Loop &L) {
  unsigned Deepest = 0;
  for (const Loop *Inner : L)
    Deepest = std::max(Deepest, nestingOf(*Inner));
  return Deepest + 1;
}

std::string describe(const Plan &P) {
  std::string Text = formatv("vectorised {0}{1} iterations at a time, at an "
                             "estimated {2:F2} cycles each "
                             "instead of {3:F1}",
                             P.loop().isInnermost() ? "" : "the outer loop ",
                             P.Body->isIdle() ? P.Finder->Lanes : P.Lanes,
                             P.VectorCycles, P.ScalarCycles);
  if (P.Finder)
    Text += "; its exit is searched for ahead";
  if (P.Overlap.pairs() != 0)
    Text += "; pointers are tested for overlap";
  if (P.Risks.needsGuard())
    Text += "; strips with denormals are redone on the VFP";
  if (!P.Body->Assumed.empty())
    Text += "; this version is for factors that fit 16 bits";
  return Text;
}

/// Stops LLVM's vectoriser where it would not repay its code, or would pass
/// each lane's mask through a core register on a core where that stalls.
void withholdIfWasted(Plan &P) {
  Loop &L = P.loop();
  // A kernel means that the loop was priced, not just beyond this pass.
  const bool IsWasted = rankOf(L) == Rank::Negligible || (isMinor(L) && P.Body);
  if (hasVectorizeTransformation(&L) != TM_Unspecified ||
      getOptionalElementCountLoopAttribute(&L) ||
      (!(P.Memory.IsConditional && P.Control.Cpu.transfersStall()) &&
       !IsWasted))
    return;
  withholdFromLLVM(L);
}

enum class Outcome : uint8_t { Declined, Jammed, Vectorized };

Outcome vectorize(Loop &L, const PassContext &Context, bool Interleaved,
                  unsigned Changed) {
  Plan P(L,
         {Context.get<LoopAnalysis>(), Context.get<ScalarEvolutionAnalysis>(),
          Context.get<DominatorTreeAnalysis>(),
          Context.get<AssumptionAnalysis>(), Context.get<AAManager>(),
          Context.core()});
  const auto Decline = [&](const Refusal &Refused) {
    // For most outer loops nobody expects otherwise.
    if (L.isInnermost()) {
      Context.declined(L, Refused.Why, "not vectorised: " + Refused.Text);
      if (!Interleaved)
        withholdIfWasted(P);
    }
    return Outcome::Declined;
  };
  if (Changed >= MaxLoops)
    return Decline(refuse(Reason::TooManyLoops, "its function already has " +
                                                    Twine(MaxLoops) +
                                                    " vector loops"));
  const Limits Allowed = limitsFrom(Context.settings(), L);
  if (Verdict Refused = build(P, Allowed.MayRace))
    return Decline(*Refused);
  if (P.Memory.isInterleaved() != Interleaved)
    return Decline(refuse(Reason::OtherPass,
                          Interleaved ? "it has no interleaved accesses"
                                      : "it is left to cortune-interleave"));

  if (Verdict Refused = choose(P, Allowed))
    return Decline(*Refused);
  if (const unsigned Rows = Context[Outer] ? jamRows(P, Context) : 0) {
    Context.applied(L, "Jammed", "sums " + Twine(Rows) + " rows at a time");
    return Outcome::Jammed;
  }
  Context.applied(L, "Vectorized", describe(P));
  release(L);
  rewrite(P);
  return Outcome::Vectorized;
}

bool isCandidate(const Loop &L, const PassContext &Context) {
  return !getBooleanLoopAttribute(&L, "llvm.loop.isvectorized") &&
         !isRemainder(L) && nestingOf(L) <= (Context[Outer] ? MaxNesting : 1);
}

PreservedAnalyses run(PassContext &Context, bool Interleaved) {
  Function &F = Context.function();
  if (F.hasMinSize() || !Context.mayAddNeon())
    return PreservedAnalyses::all();
  if (Context.get<LoopAnalysis>().empty())
    return PreservedAnalyses::all();
  guard::noteFloatVectors(F);
  if (Interleaved)
    unrollSubsampledLoops(Context);

  unsigned Changed = 0;
  // Loops are known by their headers, which outlive the analyses.
  SmallPtrSet<BasicBlock *, 16> Declined;
  const auto Pending = [&] {
    SmallVector<BasicBlock *> Headers;
    const auto OutermostFirst =
        Context.get<LoopAnalysis>().getLoopsInPreorder();
    for (const Loop *L : reverse(OutermostFirst))
      if (isCandidate(*L, Context) && !Declined.contains(L->getHeader()))
        Headers.push_back(L->getHeader());
    return Headers;
  };
  for (SmallVector<BasicBlock *> Headers = Pending(); !Headers.empty();) {
    Loop &L = *Context.get<LoopAnalysis>().getLoopFor(Headers.back());
    const Outcome Result = isCandidate(L, Context) && canonicalize(L, Context)
                               ? vectorize(L, Context, Interleaved, Changed)
                               : Outcome::Declined;
    Changed += Result != Outcome::Declined;
    // A loop that changed is looked at again: it may want a general version.
    if (Result == Outcome::Declined)
      Declined.insert(Headers.pop_back_val());
    else
      Context.analyses().invalidate(F, PreservedAnalyses::none());
    if (Result == Outcome::Jammed)
      Headers = Pending();
  }
  if (!Interleaved)
    for (Loop *L : Context.get<LoopAnalysis>().getLoopsInPreorder())
      release(*L);
  return PreservedAnalyses::none()
      .preserve<LoopAnalysis>()
      .preserve<DominatorTreeAnalysis>();
}

const PassInfo Interleave(
    "cortune-interleave",
    "Vectorises loops over interleaved data with vld2/3/4 and vst2/3/4",
    {&Lanes, &MinSpeedup, &Outer, &ExactFloat, &Strip, &NarrowFactors,
     &StoreRaces},
    [](PassContext &Context) { return run(Context, /*Interleaved=*/true); });

const PassInfo Vectorize(
    "cortune-vectorize",
    "Vectorises the other loops, in narrow lanes and with exact floating point",
    {&Lanes, &MinSpeedup, &Outer, &ExactFloat, &Strip, &NarrowFactors,
     &StoreRaces},
    [](PassContext &Context) { return run(Context, /*Interleaved=*/false); });

} // namespace

Settings settingsFor(const Plan &P) {
  const Function &F = *P.loop().getHeader()->getParent();
  // cortune-vectorize runs last, and has to be there to release held loops.
  const Settings General = Settings(Vectorize).forFunction(F);
  return General.enabled() && P.Memory.isInterleaved()
             ? Settings(Interleave).forFunction(F)
             : General;
}

Limits limitsFrom(const Settings &Chosen, const Loop &L) {
  return {.Lanes = unsigned(Chosen[Lanes]),
          .MinSpeedup = Chosen[MinSpeedup] / 100.0,
          .ExactFloat = Chosen[ExactFloat] != 0,
          .NarrowFactors = Chosen[NarrowFactors] != 0 &&
                           !findOptionMDForLoop(&L, GeneralVersionMark),
          .MayRace = Chosen[StoreRaces] != 0,
          .Strip = unsigned(Chosen[Strip])};
}

} // namespace cortune::plan
