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
#include "plan/choose/Choose.h"
#include "plan/choose/Variants.h"
#include "plan/emit/Remarks.h"
#include "plan/emit/Rewrite.h"
#include "plan/ir/Blame.h"
#include "plan/ir/Print.h"
#include "plan/transform/Jam.h"
#include "plan/transform/Reroll.h"
#include "plan/transform/Subsampling.h"
#include "support/FloatStatus.h"
#include "support/SourceLoop.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <cmath>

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

constexpr unsigned MaxNesting = 4;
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
  if (P.Body->hasMaskedStores())
    Text += "; its conditional stores go through a buffer";
  if (P.Overlap.pairs() != 0)
    Text += "; pointers are tested for overlap";
  if (P.Risks.needsGuard())
    Text += "; strips with denormals are redone on the VFP";
  for (const auto &[Step, Guess] : P.Control.Guesses)
    Text +=
        formatv("; this version is for a step of {0}", Guess->getSExtValue());
  if (!P.Body->Assumed.empty())
    Text += "; this version is for factors that fit 16 bits";
  return Text;
}

/// Stops LLVM's vectoriser where it would not repay its code, or would pass
/// each lane's mask through a core register on a core where that stalls.
void withholdIfWasted(Plan &P) {
  Loop &L = P.loop();
  // A kernel means that the loop was priced, not just beyond this pass.
  const bool IsWasted = rankOf(L) == Rank::Negligible ||
                        (isMinor(L) && P.Body) ||
                        findOptionMDForLoop(&L, GuessedMark);
  if (hasVectorizeTransformation(&L) != TM_Unspecified ||
      getOptionalElementCountLoopAttribute(&L) ||
      (!(P.Memory.IsConditional && P.Control.Cpu.transfersStall()) &&
       !IsWasted))
    return;
  withholdFromLLVM(L);
}

enum class Outcome : uint8_t { Declined, Reshaped, Vectorized };

Outcome emit(Plan &P, const PassContext &Context) {
  Context.applied(P.loop(),
                  P.Body->hasMaskedStores() ? "Buffered" : "Vectorized",
                  describe(P));
  remarkOnTests(P, Context);
  printIfAsked(P);
  SourceLoop(P.loop()).took(P.schedule());
  release(P.loop());
  rewrite(P);
  return Outcome::Vectorized;
}

Outcome vectorize(Loop &L, const PassContext &Context, bool Interleaved,
                  unsigned Changed) {
  const SourceLoop Source(L);
  const bool IsForbidden = Source.wanted()[LoopSchedule::Lanes] == 0U;
  Limits Allowed = limitsFrom(Context.settings(), &L);
  if (IsForbidden)
    Allowed.MinSpeedup = INFINITY;
  if (Changed >= MaxLoops) {
    if (L.isInnermost())
      Context.declined(L, Reason::TooManyLoops,
                       "not vectorised: its function already has " +
                           Twine(MaxLoops) + " vector loops");
    return Outcome::Declined;
  }
  Attempt Plain = built(L, Context, Allowed);
  if (reshape(Plain, Context, Allowed))
    return Outcome::Reshaped;
  // A schedule has its say last, so that it does not change which copies exist.
  const auto Scheduled = [&](const Plan &Usual) {
    return scheduled(Usual, Source.wanted(), Context, Allowed);
  };
  if (const std::optional<Attempt> Version = guessed(Plain, Context, Allowed)) {
    const std::optional<Attempt> Asked = Scheduled(*Version->P);
    return emit(*(Asked ? Asked : Version)->P, Context);
  }

  Plan &P = *Plain.P;
  const auto Decline = [&](const Refusal &Refused) {
    if (!Interleaved && Refused.Why != Reason::Pragma &&
        distribute(L, Context, Allowed))
      return Outcome::Reshaped;
    if (!Interleaved)
      Source.took(LoopSchedule::none(LoopSchedule::Lanes));
    // For most outer loops nobody expects otherwise.
    if (L.isInnermost()) {
      const auto [Why, Text] =
          IsForbidden ? forbidden() : rootCause(Refused, L);
      Context.declined(L, Why, "not vectorised: " + Text);
      if (!Interleaved)
        withholdIfWasted(P);
    } else {
      printIfAsked(P, Refused);
    }
    return Outcome::Declined;
  };
  if (Plain.Refused)
    return Decline(*Plain.Refused);
  if (P.Memory.isInterleaved() != Interleaved &&
      !findOptionMDForLoop(&L, RolledMark))
    return Decline(refuse(Reason::OtherPass,
                          Interleaved ? "it has no interleaved accesses"
                                      : "it is left to cortune-interleave"));

  const Verdict Refused = choose(P, Allowed);
  if (const unsigned Rows =
          !Refused && Context[Outer] ? jamRows(P, Context) : 0) {
    Context.applied(L, "Jammed", "sums " + Twine(Rows) + " rows at a time");
    return Outcome::Reshaped;
  }
  if (const std::optional<Attempt> Asked = Scheduled(P))
    return emit(*Asked->P, Context);
  return Refused ? Decline(*Refused) : emit(P, Context);
}

bool isCandidate(const Loop &L, const Settings &Chosen) {
  return !getBooleanLoopAttribute(&L, "llvm.loop.isvectorized") &&
         !isRemainder(L) && nestingOf(L) <= (Chosen[Outer] ? MaxNesting : 1);
}

/// Outside vector code, and what stands in for it.
bool rerollStatements(const PassContext &Context) {
  SmallVector<WeakVH> Blocks;
  for (BasicBlock *Block : depth_first(&Context.function()))
    if (const Loop *L = Context.get<LoopAnalysis>().getLoopFor(Block);
        !L ||
        (mayGrow(*L) && !getBooleanLoopAttribute(L, "llvm.loop.isvectorized") &&
         hasVectorizeTransformation(L) == TM_Unspecified))
      Blocks.emplace_back(Block);
  // Each try costs a new analysis of the function.
  constexpr unsigned MostTries = 32;
  unsigned Tries = 0;
  bool IsAnyRolled = false;
  for (size_t Next = 0; Next < Blocks.size() && Tries < MostTries; ++Next) {
    auto *Block = cast_or_null<BasicBlock>(Blocks[Next]);
    const std::optional<Statements> Found =
        Block ? Statements::in(*Block, Context) : std::nullopt;
    if (!Found)
      continue;
    ++Tries;
    if (BasicBlock *After =
            reroll(*Found, Context, limitsFrom(Context.settings(), nullptr))) {
      Blocks.emplace_back(After);
      IsAnyRolled = true;
    }
  }
  return IsAnyRolled;
}

PreservedAnalyses run(PassContext &Context, bool Interleaved) {
  Function &F = Context.function();
  if (F.hasMinSize() || !Context.mayAddNeon())
    return PreservedAnalyses::all();
  const bool MayReroll =
      !Interleaved && !F.hasOptSize() && !F.hasFnAttribute(Attribute::Cold);
  if (Context.get<LoopAnalysis>().empty() &&
      (!MayReroll || none_of(F, [&](BasicBlock &Block) {
        return Statements::in(Block, Context);
      })))
    return PreservedAnalyses::all();
  guard::noteFloatVectors(F);
  if (Interleaved)
    unrollSubsampledLoops(Context);

  unsigned Changed = 0;
  // Loops are known by their headers, which outlive the analyses.
  ValueMap<BasicBlock *, bool> Declined;
  const auto Pending = [&] {
    SmallVector<BasicBlock *> Headers;
    const auto OutermostFirst =
        Context.get<LoopAnalysis>().getLoopsInPreorder();
    for (const Loop *L : reverse(OutermostFirst))
      if (isCandidate(*L, Context.settings()) &&
          Declined.count(L->getHeader()) == 0)
        Headers.push_back(L->getHeader());
    return Headers;
  };
  const auto TakeLoops = [&] {
    for (SmallVector<BasicBlock *> Headers = Pending(); !Headers.empty();) {
      Loop &L = *Context.get<LoopAnalysis>().getLoopFor(Headers.back());
      const Outcome Result =
          isCandidate(L, Context.settings()) && canonicalize(L, Context)
              ? vectorize(L, Context.forLoop(L), Interleaved, Changed)
              : Outcome::Declined;
      Changed += Result != Outcome::Declined;
      // A loop that changed is looked at again: it may want a general version.
      if (Result == Outcome::Declined)
        Declined[Headers.pop_back_val()] = true;
      else
        Context.analyses().invalidate(F, PreservedAnalyses::none());
      if (Result == Outcome::Reshaped)
        Headers = Pending();
    }
  };
  TakeLoops();
  if (MayReroll && Changed < MaxLoops / 2 && rerollStatements(Context))
    TakeLoops();
  if (!Interleaved)
    for (Loop *L : Context.get<LoopAnalysis>().getLoopsInPreorder())
      release(*L);
  return loopsKept();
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

bool hasPlan(Loop &L, const PassContext &Context) {
  const Settings General = Settings(Vectorize).forFunction(Context.function());
  if (!General.enabled() || !Context.mayAddNeon() || !isCandidate(L, General))
    return false;
  const Attempt Plain = built(L, Context, limitsFrom(General, &L));
  const Settings Chosen = settingsFor(*Plain.P);
  return !Plain.Refused && Chosen.enabled() &&
         !choose(*Plain.P, limitsFrom(Chosen, &L));
}

Settings settingsFor(const Plan &P) {
  const Function &F = *P.loop().getHeader()->getParent();
  // cortune-vectorize runs last, and has to be there to release held loops.
  const Settings General = Settings(Vectorize).forFunction(F);
  return (General.enabled() && P.Memory.isInterleaved()
              ? Settings(Interleave).forFunction(F)
              : General)
      .forLoop(P.loop());
}

Limits limitsFrom(const Settings &Chosen, const Loop *L) {
  return {.Lanes = unsigned(Chosen[Lanes]),
          .MinSpeedup = Chosen[MinSpeedup] / 100.0,
          .ExactFloat = Chosen[ExactFloat] != 0,
          .NarrowFactors = Chosen[NarrowFactors] != 0 && L &&
                           !findOptionMDForLoop(L, GeneralVersionMark),
          .MayRace = Chosen[StoreRaces] != 0,
          .Strip = unsigned(Chosen[Strip])};
}

} // namespace cortune::plan
