// cortune-neon-float: runs scalar float arithmetic on the Cortex-A8's NEON
// unit.
//
// Its VFP is not pipelined and takes about ten cycles an operation; NEON takes
// one, but flushes denormals. Where the user's flags allow that, the code
// generator is told to use NEON. Otherwise a loop that the vectoriser left
// alone runs on NEON on trial, and so does a stretch of other code. Each gets a
// plan or a reason code here, and plan/emit/pack/ makes the code.

#include "analysis/Loops.h"
#include "plan/emit/pack/Loops.h"
#include "plan/emit/pack/Stretch.h"
#include "plan/transform/pack/Journal.h"
#include "plan/transform/pack/Stretches.h"
#include "support/FloatStatus.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune::neon_float {
namespace {

constexpr Parameter GuardCycles{
    "guard-cycles", 80, 0, 10000,
    "Cycles that a run of a loop must save to pay for its guard"};
constexpr Parameter MinSaving{"min-saving", 8, 1, 1000,
                              "Cycles that an iteration must save"};
constexpr Parameter MinorSaving{
    "minor-saving", 16, 1, 1000,
    "The same, for a loop that is a small part of its function"};
constexpr Parameter MaxSize{"max-size", 400, 1, 5000,
                            "Instructions in the largest loop to copy"};
constexpr Parameter MinStretch{
    "min-stretch", 4, 2, 10000,
    "Operations in the shortest stretch to get a guard of its own"};

constexpr StringLiteral OnTrial =
    "runs on NEON, and again on the VFP if a denormal occurs";
/// More would only be spilled.
constexpr unsigned MaxResults = 12;
/// The code generator analyses the whole function anew for each.
constexpr unsigned MaxLoops = 32;

/// Cycles that an iteration saves, before the journal is paid for.
int savingOf(const Loop &L, const PassContext &Context) {
  const Pipelining Iterations = pipeliningOf(L);
  return static_cast<int>(
      cyclesOf(L, Context, {.Iterations = Iterations}) -
      cyclesOf(L, Context, {.Iterations = Iterations, .FloatsOnNeon = true}));
}

bool hasMovable(const Loop &L) {
  return any_of(L.blocks(), [](const BasicBlock *Block) {
    return any_of(*Block, isMovable);
  });
}

Verdict obstacleFor(Loop &L, const PassContext &Context) {
  if (!mayGrow(L) ||
      sizeOf(L, Context) > static_cast<unsigned>(Context[MaxSize]) ||
      hasVectorizeTransformation(&L) == TM_SuppressedByUser)
    return refuse(Reason::CodeSize, "it is not to be copied");
  if (!isTransparent(L) || hasCalls(L, Context) || usesVectors(L))
    return refuse(Reason::Obstacle, "it does more than scalar arithmetic");
  if (!canonicalize(L, Context) || L.getExitingBlock() != L.getLoopLatch() ||
      !isa<BranchInst>(L.getLoopLatch()->getTerminator()))
    return refuse(Reason::EarlyExit, "it may stop early");
  const SCEV *Repeats =
      Context.get<ScalarEvolutionAnalysis>().getBackedgeTakenCount(&L);
  if (!isCheapBefore(Repeats, L, Context) ||
      !Repeats->getType()->isIntegerTy(32))
    return refuse(Reason::UnknownTrips,
                  "its length is not known when it starts");

  return std::nullopt;
}

/// Completes \p Plan, if a guard is possible and pays.
Verdict planLoop(LoopPlan &Plan, const PassContext &Context) {
  Loop &L = *Plan.Source;
  if (Verdict Obstacle = obstacleFor(L, Context))
    return Obstacle;
  if (Verdict Obstacle = planJournal(Plan, Context))
    return Obstacle;
  if (Plan.Unchecked.size() > MaxResults)
    return refuse(Reason::Registers, "it has too many results");
  const int Saving =
      savingOf(L, Context) - static_cast<int>(Plan.Saved.Entries.size()) *
                                 Context.core().timing("vfp_store").Issue;
  Plan.MinTrips = Context[GuardCycles] / std::max(Saving, 1) + 1;
  const unsigned MaxTrips =
      Context.get<ScalarEvolutionAnalysis>().getSmallConstantMaxTripCount(&L);
  if (Saving < Context[isMinor(L) ? MinorSaving : MinSaving] ||
      (MaxTrips != 0 && MaxTrips < Plan.MinTrips))
    return refuse(Reason::SmallGain,
                  "the guard would cost more than NEON saves");
  return std::nullopt;
}

/// Tells the code generator to use NEON, if that is allowed for all of \p F.
bool allowNeon(Function &F, const PassContext &Context) {
  const auto IsArithmetic = [](const Instruction &I) {
    return isa<BinaryOperator>(I) && isMovable(I);
  };
  const auto First = find_if(instructions(F), IsArithmetic);
  if (First == inst_end(F) ||
      any_of(instructions(F), [&](const Instruction &I) {
        return IsArithmetic(I) && !guard::mayFlush(F, I.getFastMathFlags());
      }))
    return false;
  Context.applied(*First, "Allowed",
                  "the flags allow this function's floats on NEON");
  const StringRef Features =
      F.getFnAttribute("target-features").getValueAsString();
  if (!Features.empty())
    F.addFnAttr("target-features", (Features + ",+neonfp").str());
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  if (Context.core().pipelinesVfp() || !Context.mayAddNeon())
    return PreservedAnalyses::all();
  if (allowNeon(F, Context))
    return PreservedAnalyses::none();

  guard::noteFloatVectors(F);
  std::deque<GuardedLoop> Guarded;
  PreservedAnalyses Kept = changeInnermostLoops(Context, [&](Loop &L) {
    if (isRemainder(L) || !hasMovable(L))
      return false;
    LoopPlan Plan{&L};
    if (Guarded.size() == MaxLoops) {
      Context.declined(L, Reason::TooManyLoops,
                       "its function already has " + Twine(MaxLoops) +
                           " such loops");
    } else if (const Verdict Obstacle = planLoop(Plan, Context)) {
      Context.declined(L, *Obstacle);
    } else {
      Context.applied(L, "Guarded", OnTrial);
      Guarded.emplace_back(std::move(Plan), Context);
    }
    return true;
  });
  GuardedLoop::finish(Guarded, Context);

  const auto Stretches =
      planStretches(Context, Context[MinStretch], Context[MaxSize]);
  for (const StretchPlan &Plan : Stretches)
    Context.applied(*Plan.Last, "Guarded", OnTrial);
  emitStretches(Stretches, Context);
  if (Guarded.empty() && Stretches.empty())
    return Kept;
  ADCEPass().run(F, Context.analyses());
  return PreservedAnalyses::none();
}

const PassInfo
    Info("cortune-neon-float",
         "Runs scalar float arithmetic on the Cortex-A8's NEON unit",
         {&GuardCycles, &MinSaving, &MinorSaving, &MaxSize, &MinStretch}, run);

} // namespace
} // namespace cortune::neon_float
