// cortune-promote: keeps a loop's state in registers behind an alias check.
//
//   for (int i = 0; i < s->count; i++)
//     s->out[i] = in[i] * s->gain;
//
// A byte store may change any field, so all three are read again in every
// iteration, and the loop has no trip count that a vectoriser could use.
//
// The pass copies the loop and treats the copy as if nothing else touched these
// cells. The addresses of the other accesses then have known ranges, and the
// copy runs if a test finds those clear of the cells. That is not circular: the
// first access to break the assumption would itself lie within its range.

#include "plan/Vectorize.h"
#include "plan/emit/Versions.h"
#include "plan/transform/Cells.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LoopPassManager.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr Parameter MaxTests{"max-tests", 4, 1, 32,
                             "Most pairs of address ranges to test; three "
                             "times as many for a very small major loop"};
constexpr Parameter MaxSize{"max-size", 250, 1, 2000,
                            "Instructions in the largest loop to copy"};

/// Fewer iterations do not win back the test.
constexpr unsigned MinTrips = 8;
/// State under conditions costs little, unless it is what stands between a
/// small loop and vectors.
constexpr unsigned SmallLoop = 56;
/// A loop of more instructions than this must become so much faster by itself,
/// or suit vectors.
constexpr unsigned LargeLoop = 100;
constexpr double WorthCopying = 1.1;

size_t mostTestsFor(const Loop &L, const PassContext &Context) {
  constexpr size_t BoundToVectors = 3;
  return Context[MaxTests] * (isMajor(L) && sizeOf(L, Context) <= SmallLoop / 2
                                  ? BoundToVectors
                                  : 1);
}

/// True if a load or store of a fixed address is held in \p L by aliasing, or
/// by a condition.
bool hasPinnedState(const Loop &L, ArrayRef<Access> Accesses,
                    bool TakesConditional, const PassContext &Context) {
  const auto &Tree = Context.get<DominatorTreeAnalysis>();
  const auto IsPinned = [&](const Access &Place) {
    if (!isa<LoadInst, StoreInst>(Place.Inst) ||
        !L.isLoopInvariant(Place.pointer()))
      return false;
    if (!Tree.dominates(Place.Inst->getParent(), L.getLoopLatch()))
      return TakesConditional;
    return any_of(Accesses, [&](const Access &Other) {
      return Other.pointer() != Place.pointer() &&
             (Place.Writes || Other.Writes) &&
             !Context.get<AAManager>().isNoAlias(
                 MemoryLocation::get(Place.Inst), locationOf(Other));
    });
  };
  return any_of(Accesses, IsPinned);
}

/// True for `c[j] += a[k] * b[k][j]` with \p L over k, if the loop over j has a
/// plan. A second version of \p L would keep the vectoriser from that.
bool sumsInOuterLanes(Loop &L, const PassContext &Context) {
  Loop *Outer = L.getParentLoop();
  return Outer && L.isInnermost() &&
         any_of(accessesOf(L, Context.get<LoopAnalysis>()),
                [&](const Access &Made) {
                  return Made.Writes && L.isLoopInvariant(Made.pointer());
                }) &&
         canonicalize(*Outer, Context) && hasPlan(*Outer, Context);
}

Verdict obstacleFor(const Promotion &Planned, const Loop &L, Loop &Copy,
                    const PassContext &Context) {
  if (Planned.Obstacle)
    return Planned.Obstacle;
  if (Planned.Apart.size() > mostTestsFor(Copy, Context))
    return refuse(Reason::Overlap, "too many ranges would have to be tested");
  const Outlook Plain{.Iterations = Pipelining::None};
  if (L.isInnermost() && sizeOf(L, Context) > LargeLoop &&
      cyclesOf(L, Context, Plain) <
          WorthCopying * cyclesOf(Copy, Context, Plain) &&
      !hasPlan(Copy, Context))
    return refuse(Reason::SmallGain, "its state is a small part of its work");
  return std::nullopt;
}

/// Returns whether it made a copy, even one that cannot run.
bool promoteIn(Loop &L, const PassContext &Context) {
  if (isRemainder(L) || !L.getLoopLatch() || !isTransparent(L) ||
      sizeOf(L, Context) > static_cast<unsigned>(Context[MaxSize]))
    return false;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const bool IsNest = !L.isInnermost();
  const bool TakesConditional =
      IsNest || (isMajor(L) && sizeOf(L, Context) <= SmallLoop &&
                 (Evolution.hasLoopInvariantBackedgeTakenCount(&L) ||
                  reloadsItsLimit(L)));
  if (!hasPinnedState(L, accessesOf(L, Context.get<LoopAnalysis>()),
                      TakesConditional, Context))
    return false;
  const unsigned MaxTrips = likelyMostTrips(L, Evolution);
  if (mayGrow(L) && sumsInOuterLanes(L, Context)) {
    Context.declined(L, Reason::OtherPass,
                     "its sums can fill the lanes of the loop around it");
    return true;
  }
  if (!mayGrow(L) || isMinor(L) || (MaxTrips != 0 && MaxTrips < MinTrips)) {
    Context.declined(L, Reason::AlreadyBest,
                     "it is short, or is to stay small");
    return false;
  }
  if (!canonicalize(L, Context))
    return true;

  // Short runs go without the tests, and without reading ahead.
  Value *IsLong = nullptr;
  if (const SCEV *Repeats = repeatsOf(L, Context);
      Repeats && !isa<SCEVConstant>(Repeats) && !IsNest)
    IsLong =
        IRBuilder<>(L.getLoopPreheader()->getTerminator())
            .CreateICmpUGE(computeBefore(Repeats, L, Context),
                           ConstantInt::get(Repeats->getType(), MinTrips - 1));
  BasicBlock *Entry = L.getLoopPreheader();
  if (IsLong)
    SplitBlock(Entry, Entry->getTerminator(),
               &Context.get<DominatorTreeAnalysis>(),
               &Context.get<LoopAnalysis>());

  // Opaque for now: scalar evolution would take a constant at its word.
  Instruction *Fork = L.getLoopPreheader()->getTerminator();
  auto *Undecided = new FreezeInst(ConstantInt::getTrue(Fork->getContext()), "",
                                   Fork->getIterator());
  Loop &Copy = versionLoop(L, Undecided, Admits::Copy, Context);
  const Promotion Planned = promoteCells(Copy, TakesConditional, Context);
  const Verdict Obstacle = obstacleFor(Planned, L, Copy, Context);
  Value *IsSafe = Obstacle ? ConstantInt::getFalse(Undecided->getContext())
                           : emitTests(Planned, Context);
  if (auto *Test = dyn_cast<BinaryOperator>(Undecided->user_back()))
    Test->moveBefore(Test->getParent()->getTerminator()->getIterator());
  Undecided->replaceAllUsesWith(IsSafe);
  Undecided->eraseFromParent();
  if (Obstacle) {
    Context.declined(L, *Obstacle);
    return true;
  }
  Context.applied(L, "Promoted",
                  "keeps its state in registers if nothing else touches it");
  for (Loop *Each : L.getLoopsInPreorder())
    leaveAlone(*Each->getLoopLatch()->getTerminator());
  if (IsLong) {
    BasicBlock *Tests = Entry->getSingleSuccessor();
    ReplaceInstWithInst(
        Entry->getTerminator(),
        BranchInst::Create(Tests, L.getLoopPreheader(), IsLong));
    Context.get<DominatorTreeAnalysis>().insertEdge(Entry,
                                                    L.getLoopPreheader());
    Evolution.forgetBlockAndLoopDispositions();
  }

  return true;
}

/// True for a nest that might fill lanes, were it not that each of its stores
/// makes it load anew where an access goes, or how long an inner loop is,
/// or that it reads a field under a condition. Its inner loops only read.
bool losesItsPlace(Loop &L, const PassContext &Context) {
  constexpr unsigned MostLoops = 4;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const auto Nest = L.getLoopsInPreorder();
  if (L.isInnermost() || Nest.size() > MostLoops || !isMajor(L) ||
      !L.getExitingBlock())
    return false;
  const auto IsReloaded = [&](const SCEV *Part) {
    const auto *Unknown = dyn_cast<SCEVUnknown>(Part);
    const auto *Load =
        Unknown ? dyn_cast<LoadInst>(Unknown->getValue()) : nullptr;
    return Load && L.contains(Load) &&
           L.isLoopInvariant(Load->getPointerOperand());
  };
  const auto IsGuardedField = [&](const Access &Made) {
    const BasicBlock *Block = Made.Inst->getParent();
    const BasicBlock *Latch =
        Context.get<LoopAnalysis>().getLoopFor(Block)->getLoopLatch();
    return !Made.Writes && L.isLoopInvariant(Made.pointer()) && Latch &&
           !Context.get<DominatorTreeAnalysis>().dominates(Block, Latch);
  };
  bool Stores = false;
  for (BasicBlock *Block : L.blocks())
    if (any_of(*Block, IsaPred<StoreInst>)) {
      if (Context.get<LoopAnalysis>().getLoopFor(Block) != &L)
        return false;
      Stores = true;
    }
  bool IsLost = !Evolution.hasLoopInvariantBackedgeTakenCount(&L);
  for (const Access &Made : accessesOf(L, Context.get<LoopAnalysis>()))
    IsLost |= SCEVExprContains(Evolution.getSCEV(Made.pointer()), IsReloaded) ||
              IsGuardedField(Made);
  for (const Loop *Inner : L)
    if (const SCEV *Repeats = Evolution.getBackedgeTakenCount(Inner);
        !isa<SCEVCouldNotCompute>(Repeats))
      IsLost |= SCEVExprContains(Repeats, IsReloaded);
  return Stores && IsLost &&
         alwaysGoesOn(L, Context.get<LoopAnalysis>(), Evolution);
}

PreservedAnalyses run(PassContext &Context) {
  bool Changed = false;
  for (Loop *L : Context.get<LoopAnalysis>().getLoopsInPreorder())
    if (L->isInnermost() || losesItsPlace(*L, Context))
      Changed |= promoteIn(*L, Context);
  // Asking for a plan may have given a loop its canonical form.
  if (!Changed)
    return PreservedAnalyses::none()
        .preserve<LoopAnalysis>()
        .preserve<DominatorTreeAnalysis>()
        .preserve<ScalarEvolutionAnalysis>();
  removeUnreachableBlocks(Context.function());
  Context.analyses().invalidate(Context.function(), PreservedAnalyses::none());
  FunctionPassManager Cleanup;
  Cleanup.addPass(EarlyCSEPass());
  Cleanup.addPass(InstCombinePass());
  // A promoted index may locate a pointer that only types keep from the stores.
  Cleanup.addPass(createFunctionToLoopPassAdaptor(LICMPass(LICMOptions()),
                                                  /*UseMemorySSA=*/true));
  Cleanup.run(Context.function(), Context.analyses());
  return PreservedAnalyses::none();
}

const PassInfo Info("cortune-promote",
                    "Keeps a loop's state in registers behind an alias check",
                    {&MaxTests, &MaxSize}, run);

} // namespace
} // namespace cortune::plan
