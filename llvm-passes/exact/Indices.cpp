// cortune-exact-indices: keeps LLVM from assuming, without a test, that an
// index does not wrap around.
//
//   for (uint16_t i = 0; i < count; i++)
//     out[i] = ring[i & 63];
//
// LLVM's loop passes assume that neither the 16 bits nor the 6 bits wrap, and
// test that before the loop. But they take the first assumption to imply the
// second, and drop its test. A loop with such assumptions about two widths is
// withheld from them, whatever its pragmas say.
//
// So is one that loads every second element after an exit, as Rust's `step_by`
// does. LLVM's vld2 reads the gap behind the last, trusting the scalar
// iteration that follows to read further; but that one may leave first.

#include "analysis/Loops.h"
#include "exact/Vetoes.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ScalarEvolutionPatternMatch.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;
using namespace llvm::SCEVPatternMatch;

namespace cortune {
namespace {

bool invitesFault(const Loop &L, const PassContext &Context) {
  if (!L.isInnermost())
    return false;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  SmallVector<const SCEVPredicate *> Assumed;
  for (BasicBlock *Block : L.blocks()) {
    for (Instruction &I : *Block) {
      Value *Moving = isa<PHINode>(I) ? &I : getLoadStorePointerOperand(&I);
      if (Moving && Evolution.isSCEVable(Moving->getType()))
        Evolution.convertSCEVToAddRecWithPredicates(Evolution.getSCEV(Moving),
                                                    &L, Assumed);
    }
  }
  if (Assumed.empty())
    return false;
  // Asked about the whole loop, LLVM names its assumptions only the first time.
  SmallVector<BasicBlock *> Exiting;
  L.getExitingBlocks(Exiting);
  for (const BasicBlock *Block : Exiting)
    Evolution.getPredicatedExitCount(&L, Block, &Assumed,
                                     ScalarEvolution::SymbolicMaximum);
  SmallPtrSet<const Type *, 2> Widths;
  for (const SCEVPredicate *Each : Assumed)
    if (const auto *NoWrap = dyn_cast<SCEVWrapPredicate>(Each))
      Widths.insert(NoWrap->getExpr()->getType());
  return Widths.size() > 1;
}

bool mayReadPastGap(const Loop &L, const PassContext &Context) {
  constexpr uint64_t MostMembers = 4;
  SmallVector<const SCEVPredicate *> Assumed;
  if (!L.isInnermost() || L.getExitingBlock() == L.getLoopLatch())
    return false;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  SmallVector<BasicBlock *> Exiting;
  L.getExitingBlocks(Exiting);
  // LLVM makes no such group in a search.
  if (any_of(Exiting, [&](const BasicBlock *Block) {
        return isa<SCEVCouldNotCompute>(
            Evolution.getPredicatedExitCount(&L, Block, &Assumed));
      }))
    return false;
  const auto Skips = [&](Instruction &I) {
    const APInt *Step = nullptr;
    if (!isa<LoadInst>(I) ||
        !match(Evolution.getSCEV(I.getOperand(0)),
               m_scev_AffineAddRec(m_SCEV(), m_scev_APInt(Step))))
      return false;
    const uint64_t Bytes = I.getDataLayout().getTypeStoreSize(I.getType());
    return Step->abs().ugt(Bytes) && Step->abs().ule(MostMembers * Bytes) &&
           any_of(Exiting, [&](const BasicBlock *Block) {
             return !Context.get<DominatorTreeAnalysis>().dominates(
                 I.getParent(), Block);
           });
  };
  return any_of(L.blocks(),
                [&](BasicBlock *Block) { return any_of(*Block, Skips); });
}

/// LLVM splits a loop with several back edges into two that nobody has seen.
bool isUnsettled(const Loop &L) { return L.isInnermost() && !L.getLoopLatch(); }

void remark(const Loop &L, const PassContext &Context) {
  Context.applied(L, "Wraps",
                  "an index may wrap around, which LLVM would not test");
}

bool keepLoopsScalar(PassContext &Context) {
  const auto Loops = Context.get<LoopAnalysis>().getLoopsInPreorder();
  for (Loop *L : Loops) {
    if (isRemainder(*L))
      continue;
    if (invitesFault(*L, Context))
      remark(*L, Context);
    else if (!mayReadPastGap(*L, Context))
      continue;
    withholdFromLLVM(*L);
  }
  return none_of(make_pointee_range(Loops), isUnsettled);
}

/// For the passes that no single loop can opt out of.
bool allowsVersioning(PassContext &Context) {
  const auto Loops = Context.get<LoopAnalysis>().getLoopsInPreorder();
  return none_of(Loops, [&](const Loop *L) {
    const bool IsAtRisk = invitesFault(*L, Context);
    if (IsAtRisk)
      remark(*L, Context);
    return IsAtRisk || isUnsettled(*L);
  });
}

const PassInfo
    Info(Required(), "cortune-exact-indices",
         "Keeps LLVM from assuming, untested, that an index does not wrap",
         [](PassContext &Context) {
           keepLoopsScalar(Context);
           return PreservedAnalyses::all();
         });
const Veto Vetoes[] = {{Info, "LoopVectorizePass", keepLoopsScalar},
                       {Info, "LoopDistributePass", allowsVersioning},
                       {Info, "LoopLoadEliminationPass", allowsVersioning},
                       {Info, "LoopVersioningPass", allowsVersioning}};

} // namespace
} // namespace cortune
