// The part of cortune-prefetch for a loop that follows a chain of indices.
//
//   do { if (window[at] == wanted) ...; } while ((at = previous[at & mask]) >
//   limit);
//
// Each step reads two arrays at a place that the last step chose, and waits for
// one miss after the other. Both addresses are known as soon as the step
// begins, so the later one is prefetched there.

#include "plan/transform/Prefetch.h"

#include "analysis/Loops.h"
#include "analysis/Streams.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// True if \p Load gives \p Position its next value.
bool isLink(const LoadInst &Load, const PHINode &Position, const Loop &L) {
  const Value *Next = Position.getIncomingValueForBlock(L.getLoopLatch());
  if (const auto *Widened = dyn_cast<CastInst>(Next))
    Next = Widened->getOperand(0);
  return Next == &Load;
}

void prefetchChain(Loop &L, PHINode &Position, const PassContext &Context) {
  const auto &Tree = Context.get<DominatorTreeAnalysis>();
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const auto IsPosition = [&](const SCEV *Part) {
    return Part == Evolution.getSCEV(&Position);
  };
  SmallVector<LoadInst *> Visits;
  for (const Access &Made : accessesOf(L, Context.get<LoopAnalysis>()))
    if (isa<LoadInst>(Made.Inst) &&
        Tree.dominates(Made.Inst->getParent(), L.getLoopLatch()))
      if (const auto Steps = Derivation::of(Made.pointer(), L);
          (Steps && Steps->Origin == &Position) ||
          SCEVExprContains(Evolution.getSCEV(Made.pointer()), IsPosition))
        Visits.push_back(cast<LoadInst>(Made.Inst));
  if (none_of(Visits,
              [&](const LoadInst *Load) { return isLink(*Load, Position, L); }))
    return;

  const auto ArrayOf = [](const LoadInst *Load) {
    return getUnderlyingObject(Load->getPointerOperand());
  };
  LoadInst *const *Later = find_if(Visits, [&](const LoadInst *Load) {
    return ArrayOf(Load) != ArrayOf(Visits.front());
  });
  const auto Steps = Later == Visits.end()
                         ? std::nullopt
                         : Derivation::of((*Later)->getPointerOperand(), L);
  if (!Steps || Steps->Origin != &Position) {
    Context.declined(L, Reason::NoPattern,
                     "no second place is known when a step begins");
    return;
  }
  Context.applied(L, "Overlapped",
                  "prefetches the second place that a step reads");
  const auto Start = L.getHeader()->getFirstInsertionPt();
  IRBuilder<> Builder(L.getHeader(), Start);
  Builder.SetCurrentDebugLocation((*Later)->getDebugLoc());
  Value *Address = Steps->repeatFrom(&Position, Builder);
  emitPreload(Builder, Address);
  (*Later)->setOperand(0, Address);
}

} // namespace

void prefetchChains(const PassContext &Context) {
  const auto IsPreload = [](Instruction &I) {
    const auto Made = Access::of(I);
    return Made && Made->Via == Access::Unit::Preload;
  };
  for (Loop *L : Context.get<LoopAnalysis>().getLoopsInPreorder()) {
    if (!L->getLoopLatch() || Context.function().hasOptSize() ||
        any_of(*L->getHeader(), IsPreload))
      continue;
    for (PHINode &Position : L->getHeader()->phis())
      if (Position.getType()->isIntegerTy() &&
          isa<LoadInst, CastInst>(
              Position.getIncomingValueForBlock(L->getLoopLatch())))
        prefetchChain(*L, Position, Context);
  }
}

} // namespace cortune::plan
