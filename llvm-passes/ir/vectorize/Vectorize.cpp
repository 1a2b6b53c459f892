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

#include "ir/vectorize/Rewrite.h"
#include "support/Loops.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune::vectorize {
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
    "narrow-factors", 1, 0, 1,
    "Add a version of the loop for invariant factors that fit 16 bits"};

constexpr unsigned MaxNesting = 3;

unsigned nestingOf(const Loop &L) {
  unsigned Deepest = 0;
  for (const Loop *Inner : L)
    Deepest = std::max(Deepest, nestingOf(*Inner));
  return Deepest + 1;
}

bool hasPragma(const Loop &L) {
  return hasVectorizeTransformation(&L) != TM_Unspecified ||
         hasUnrollTransformation(&L) == TM_ForcedByUser ||
         getOptionalElementCountLoopAttribute(&L) ||
         getOptionalIntLoopAttribute(&L, "llvm.loop.interleave.count");
}

/// Lanes across an outer loop pay only if its inner loops read side by side.
Error checkOuterWalks(const Footprint &Memory) {
  for (const Walk &W : Memory.Walks)
    for (const Reference &Made : W.References)
      if (!W.InnerSteps.empty() &&
          (!W.stride() || std::abs(*W.stride()) > int64_t(4) * Made.Bytes))
        return refuse("the inner loop suits vectors better");
  return Error::success();
}

std::string describe(const Plan &P) {
  std::string Text = formatv("vectorised {0}{1} iterations at a time, at an "
                             "estimated {2:F1} cycles each "
                             "instead of {3:F1}",
                             P.N.L.isInnermost() ? "" : "the outer loop ",
                             P.Lanes, P.VectorCycles, P.ScalarCycles);
  if (P.Overlap.pairs() != 0)
    Text += "; pointers are tested for overlap";
  if (P.Risks.needsGuard())
    Text += "; strips with denormals are redone on the VFP";
  if (!P.K->Assumed.empty())
    Text += "; this version is for factors that fit 16 bits";
  return Text;
}

/// Returns whether \p L was vectorised.
bool vectorize(Loop &L, const PassContext &Context, bool Interleaved) {
  const auto Decline = [&](Error Refusal) {
    const std::string Reason = toString(std::move(Refusal));
    // For most outer loops nobody expects otherwise.
    if (L.isInnermost())
      Context.declined(L, "NotVectorized", "not vectorised: " + Reason);
    return false;
  };
  Plan P(L, Context);
  if (any_of(L.getLoopsInPreorder(),
             [](const Loop *M) { return hasPragma(*M); }))
    return Decline(refuse("a pragma decides about it"));
  if (Error Refusal = P.analyse())
    return Decline(std::move(Refusal));
  if (P.Memory.isInterleaved() != Interleaved)
    return Interleaved && Decline(refuse("it has no interleaved accesses"));
  if (Error Refusal = checkOuterWalks(P.Memory))
    return Decline(std::move(Refusal));

  const Limits Allowed{.Lanes = unsigned(Context[Lanes]),
                       .MinSpeedup = Context[MinSpeedup] / 100.0,
                       .ExactFloat = Context[ExactFloat] != 0,
                       .NarrowFactors =
                           Context[NarrowFactors] != 0 &&
                           !findOptionMDForLoop(&L, GeneralVersionMark),
                       .Strip = unsigned(Context[Strip])};
  if (Error Refusal = P.choose(Allowed))
    return Decline(std::move(Refusal));
  Context.applied(L, "Vectorized", describe(P));
  rewrite(P, Allowed);
  return true;
}

bool isCandidate(const Loop &L, const PassContext &Context) {
  return !getBooleanLoopAttribute(&L, "llvm.loop.isvectorized") &&
         !isRemainder(L) && nestingOf(L) <= (Context[Outer] ? MaxNesting : 1);
}

PreservedAnalyses run(PassContext &Context, bool Interleaved) {
  Function &F = Context.function();
  if (F.hasMinSize() || !Context.mayAddNeon())
    return PreservedAnalyses::all();
  // Loops are known by their headers, which outlive the analyses.
  SmallVector<BasicBlock *> Headers;
  const auto OutermostFirst = Context.get<LoopAnalysis>().getLoopsInPreorder();
  for (const Loop *L : reverse(OutermostFirst))
    if (isCandidate(*L, Context))
      Headers.push_back(L->getHeader());
  if (Headers.empty())
    return PreservedAnalyses::all();

  while (!Headers.empty()) {
    BasicBlock *Header = Headers.pop_back_val();
    Loop &L = *Context.get<LoopAnalysis>().getLoopFor(Header);
    if (!isCandidate(L, Context) || !canonicalize(L, Context) ||
        !vectorize(L, Context, Interleaved))
      continue;
    Context.analyses().invalidate(F, PreservedAnalyses::none());
    Headers.push_back(Header); // It may want a general version too.
  }
  return PreservedAnalyses::none()
      .preserve<LoopAnalysis>()
      .preserve<DominatorTreeAnalysis>();
}

const PassInfo Interleave(
    "cortune-interleave",
    "Vectorises loops over interleaved data with vld2/3/4 and vst2/3/4",
    {&Lanes, &MinSpeedup, &Outer, &ExactFloat, &Strip, &NarrowFactors},
    [](PassContext &Context) { return run(Context, /*Interleaved=*/true); });

const PassInfo Vectorize(
    "cortune-vectorize",
    "Vectorises the other loops, in narrow lanes and with exact floating point",
    {&Lanes, &MinSpeedup, &Outer, &ExactFloat, &Strip, &NarrowFactors},
    [](PassContext &Context) { return run(Context, /*Interleaved=*/false); });

} // namespace
} // namespace cortune::vectorize
