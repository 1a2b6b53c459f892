#include "plan/Hold.h"

#include "analysis/Counts.h"
#include "plan/Vectorize.h"
#include "plan/build/Build.h"
#include "plan/choose/Choose.h"
#include "support/LoopMarks.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr const char *NoUnroll = "llvm.loop.unroll.disable";

/// LLVM does not unroll longer loops completely.
constexpr unsigned MostTrips = 150;
constexpr unsigned FullRow = 8;
/// An outer loop of more iterations can fill the lanes by itself.
constexpr unsigned ShortOuterTrips = 16;
constexpr unsigned MostNeighbours = 3;

bool isHeld(const Loop *L) { return findOptionMDForLoop(L, HeldMark); }

void hold(Loop &L) {
  if (hasUnrollTransformation(&L) != TM_Unspecified)
    return;
  LLVMContext &Context = L.getHeader()->getContext();
  const auto Mark = [&](StringRef Name) {
    return MDNode::get(Context, MDString::get(Context, Name));
  };
  L.setLoopID(makePostTransformationMetadata(Context, L.getLoopID(), {},
                                             {Mark(HeldMark), Mark(NoUnroll)}));
}

/// How far \p W moves in an iteration of \p Outer; null if that varies.
const SCEV *stepIn(const Walk &W, const Loop &Outer,
                   ScalarEvolution &Evolution) {
  const SCEV *Rest = W.Start;
  while (const auto *Linear = dyn_cast<SCEVAddRecExpr>(Rest)) {
    if (Linear->getLoop() == &Outer)
      return Linear->getStepRecurrence(Evolution);
    Rest = Linear->getStart();
  }
  return Evolution.isLoopInvariant(Rest, &Outer)
             ? Evolution.getZero(W.Step->getType())
             : nullptr;
}

/// True if the accesses of \p P suit vectors along \p Outer.
bool suitsLanesOf(const Loop &Outer, const Plan &P) {
  // Adding up one register's lanes costs more than separating eight members.
  const bool OnlySums =
      none_of(P.Memory.Walks, [](const Walk &W) { return W.writes(); });
  const unsigned Members = OnlySums ? FullRow : MaxStructure;
  return all_of(P.Memory.Walks, [&](const Walk &W) {
    const auto *Step =
        dyn_cast_or_null<SCEVConstant>(stepIn(W, Outer, P.Control.Evolution));
    return Step && Step->getAPInt().abs().ule(Members * W.References[0].Bytes);
  });
}

/// The nearest loop around \p L that can fill the lanes by itself, or null.
const Loop *longLoopAround(const Loop &L, ScalarEvolution &Evolution) {
  const Loop *Outer = L.getParentLoop();
  for (; Outer; Outer = Outer->getParentLoop()) {
    const unsigned Trips = Evolution.getSmallConstantTripCount(Outer);
    if (Trips == 0 || Trips > ShortOuterTrips)
      break;
  }
  return Outer;
}

/// True for the taps of a padded filter whose channels lie side by side. As a
/// loop they can be trimmed; unrolled, each load has a branch of its own.
bool awaitsTrimming(const Loop &L, ScalarEvolution &Evolution) {
  const Loop *Outer = longLoopAround(L, Evolution);
  const auto *Branch = dyn_cast<BranchInst>(L.getHeader()->getTerminator());
  if (!Outer || !Branch || Branch->isUnconditional() ||
      L.isLoopExiting(L.getHeader()) ||
      !is_contained(Branch->successors(), L.getLoopLatch()))
    return false;
  const bool Works = Branch->getSuccessor(1) == L.getLoopLatch();
  const auto IsBorder = [&](Value *Part) {
    const auto Test = CounterTest::of(Part, Works, L, Evolution);
    return Test && Test->isBorder() &&
           Evolution.isLoopInvariant(Test->Start, Outer) &&
           Evolution.isLoopInvariant(Test->Limit, Outer);
  };
  // LLVM has frozen the outer taps' counters, so the address is no recurrence.
  const auto SuitsLanes = [&](Instruction &I) {
    auto *Load = dyn_cast<LoadInst>(&I);
    if (!Load || Load->getType()->isDoubleTy())
      return !I.mayReadOrWriteMemory();
    const uint64_t Bytes = I.getDataLayout().getTypeStoreSize(I.getType());
    return !SCEVExprContains(
        Evolution.getSCEV(Load->getPointerOperand()), [&](const SCEV *Part) {
          const auto *Linear = dyn_cast<SCEVAddRecExpr>(Part);
          if (!Linear || Linear->getLoop() != Outer)
            return false;
          const auto *Step = dyn_cast<SCEVConstant>(Linear->getOperand(1));
          return !Step || Step->getAPInt().ugt(Bytes);
        });
  };
  return L.getNumBlocks() == 3 &&
         any_of(partsOf(Branch->getCondition(), Works), IsBorder) &&
         all_of(*Branch->getSuccessor(Works ? 0 : 1), SuitsLanes);
}

/// True for the taps of a filter or the channels of a pixel: once the loop is
/// unrolled, the long loop around it vectorises well.
bool servesOuterLoop(const Plan &P, const Analyses &Known) {
  const Loop *Outer = longLoopAround(P.loop(), Known.Evolution);
  const auto Calls = [](const BasicBlock *Block) {
    return any_of(*Block, [](const Instruction &I) {
      return isa<CallBase>(I) && !isa<IntrinsicInst>(I) && I.mayWriteToMemory();
    });
  };
  // A neighbour may be held only because it has just been inlined.
  const auto StaysHeld = [&](Loop *Neighbour) {
    if (!isHeld(Neighbour))
      return false;
    if (!Neighbour->isInnermost() || !Neighbour->isLoopSimplifyForm() ||
        count_if(*Outer, isHeld) > MostNeighbours)
      return true;
    Plan Other(*Neighbour, Known);
    return build(Other, /*MayRace=*/false) || !suitsLanesOf(*Outer, Other);
  };
  return Outer && suitsLanesOf(*Outer, P) && none_of(Outer->blocks(), Calls) &&
         none_of(*Outer, StaysHeld);
}

/// Unrolling moves a small local array into registers, and folds a table.
bool gainsByUnrolling(const Plan &P) {
  const bool HasFloats =
      any_of(P.Body->Live, [](const Node *N) { return N->isFloatOperation(); });
  if (P.Control.MaxTrips >= (HasFloats ? 2 * FullRow : FullRow))
    return false;
  // One pass of a 4x4 transform has enough work to pay for the array. The
  // estimator sees only this loop, not what LLVM would fold once it is
  // unrolled, nor that the other pass can then keep its rows in NEON's
  // registers.
  constexpr unsigned WordLanes = 4;
  constexpr size_t MuchWork = 12;
  if (!HasFloats && P.Control.MaxTrips >= WordLanes &&
      P.Body->Live.size() >= MuchWork)
    return false;
  return HasFloats || !P.loop().getParentLoop() ||
         any_of(P.Memory.Walks, [&](const Walk &W) {
           const auto *Base = dyn_cast<SCEVUnknown>(
               P.Control.Evolution.getPointerBase(W.Start));
           return !Base || isa<AllocaInst, GlobalVariable>(Base->getValue()) ||
                  std::abs(W.stride().value_or(0)) > W.References[0].Bytes;
         });
}

bool isWorthHolding(Loop &L, const Analyses &Known) {
  Plan P(L, Known);
  if (awaitsTrimming(L, Known.Evolution))
    return settingsFor(P).enabled();
  if (build(P, /*MayRace=*/false) || servesOuterLoop(P, Known))
    return false;
  const Settings Chosen = settingsFor(P);
  return Chosen.enabled() && !choose(P, limitsFrom(Chosen, &L)) &&
         !gainsByUnrolling(P);
}

} // namespace

void release(Loop &L) {
  if (isHeld(&L))
    L.setLoopID(makePostTransformationMetadata(
        L.getHeader()->getContext(), L.getLoopID(), {HeldMark, NoUnroll}, {}));
}

PreservedAnalyses HoldPass::run(Loop &L, LoopAnalysisManager & /*Manager*/,
                                LoopStandardAnalysisResults &Results,
                                LPMUpdater & /*Updater*/) {
  // After inlining the answer may be another.
  release(L);
  const Function &F = *L.getHeader()->getParent();
  const unsigned Trips = Results.SE.getSmallConstantTripCount(&L);
  if (Trips == 0 || Trips > MostTrips || F.hasOptSize() ||
      !isTunedTarget(F.getParent()->getTargetTriple()) ||
      !mayAddNeon(F, Results.TTI) || isSanitized(F))
    return PreservedAnalyses::all();
  const Analyses Known{Results.LI, Results.SE, Results.DT,
                       Results.AC, Results.AA, Core::of(F)};
  if (L.isInnermost() ? isWorthHolding(L, Known) : any_of(L, isHeld))
    hold(L);
  return PreservedAnalyses::all();
}

} // namespace cortune::plan
