#include "plan/transform/Subsampling.h"

#include "analysis/Loops.h"
#include "analysis/Streams.h"
#include "plan/ir/Footprint.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

#include <numeric>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune::plan {
namespace {

constexpr unsigned MaxPeriod = 4;
constexpr unsigned MaxCycle = 8;
/// In instructions, before unrolling.
constexpr unsigned MaxSize = 120;
constexpr unsigned MaxAddressDepth = 6;

/// The period of `counter % constant`, if \p I is that and it is short.
unsigned cycleOf(Instruction &I, const Loop &L, ScalarEvolution &Evolution) {
  Value *Index = nullptr;
  const APInt *Constant = nullptr;
  const bool IsMasked =
      match(&I, m_And(m_Value(Index), m_LowBitMask(Constant)));
  if (!IsMasked && !match(&I, m_URem(m_Value(Index), m_APInt(Constant))))
    return 0;
  const auto *Count = dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(Index));
  const uint64_t Length = Constant->getLimitedValue(MaxCycle + 1) + IsMasked;
  return Count && Count->getLoop() == &L &&
                 Count->getStepRecurrence(Evolution)->isOne() &&
                 Length <= MaxCycle && (IsMasked || Count->hasNoUnsignedWrap())
             ? Length
             : 0;
}

/// After how many iterations \p V has moved by the same amount again; 0 if that
/// is not known.
unsigned periodOf(Value *V, const Loop &L, ScalarEvolution &Evolution,
                  unsigned Depth = 0) {
  auto *I = dyn_cast<Instruction>(V);
  if (!I || !L.contains(I))
    return 1;
  if (!Evolution.isSCEVable(V->getType()) || Depth == MaxAddressDepth)
    return 0;
  if (isa<SCEVAddRecExpr>(Evolution.getSCEV(V)))
    return 1;

  Value *Index = nullptr;
  const APInt *Constant = nullptr;
  if (match(V, m_BinOp(m_Value(Index), m_APInt(Constant)))) {
    const auto *Count = dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(Index));
    if (const unsigned Length = cycleOf(*I, L, Evolution))
      return Length;
    const bool FromZero = Count && Count->getStart()->isZero() &&
                          Count->getStepRecurrence(Evolution)->isOne();
    uint64_t Period = 0;
    if (I->getOpcode() == Instruction::LShr)
      Period = uint64_t(1) << Constant->getLimitedValue(MaxPeriod);
    else if (I->getOpcode() == Instruction::And)
      Period = uint64_t(1) << std::min(Constant->countr_zero(), MaxPeriod);
    else if (I->getOpcode() == Instruction::Or)
      Period = Constant->getLimitedValue(MaxPeriod) + 1;
    if (FromZero && Period > 1)
      return isPowerOf2_64(Period) && Period <= MaxCycle ? Period : 0;
  }
  const bool IsLinear = isa<GetElementPtrInst>(I) ||
                        I->getOpcode() == Instruction::Add ||
                        match(V, m_DisjointOr(m_Value(), m_Value())) ||
                        match(V, m_Shl(m_Value(), m_ConstantInt())) ||
                        match(V, m_Mul(m_Value(), m_ConstantInt()));
  unsigned Period = IsLinear;
  for (Value *Operand : I->operand_values())
    if (Period != 0)
      Period = std::lcm(Period, periodOf(Operand, L, Evolution, Depth + 1));
  return Period;
}

/// Gives each `counter % constant` a phi of its own that goes round. It will
/// stand still once the loop is unrolled by \p Period.
SmallVector<WeakVH> countCycles(Loop &L, unsigned Period,
                                ScalarEvolution &Evolution) {
  SmallVector<WeakVH> Phis;
  for (BasicBlock *Block : L.blocks()) {
    for (Instruction &I : make_early_inc_range(*Block)) {
      const unsigned Length = cycleOf(I, L, Evolution);
      if (Length < 2 || Period % Length != 0)
        continue;
      IRBuilder<> Builder(L.getLoopPreheader()->getTerminator());
      Constant *Size = ConstantInt::get(I.getType(), Length);
      Value *First = Builder.CreateURem(
          SCEVExpander(Evolution, "cycle")
              .expandCodeFor(
                  cast<SCEVAddRecExpr>(Evolution.getSCEV(I.getOperand(0)))
                      ->getStart(),
                  nullptr, Builder.GetInsertPoint()),
          Size);
      PHINode *Phi =
          PHINode::Create(I.getType(), 2, "cycle", L.getHeader()->begin());
      Phis.emplace_back(Phi);
      Builder.SetInsertPoint(L.getLoopLatch()->getTerminator());
      Value *Next = Builder.CreateAdd(Phi, ConstantInt::get(I.getType(), 1));
      Phi->addIncoming(First, L.getLoopPreheader());
      Phi->addIncoming(Builder.CreateSelect(Builder.CreateICmpEQ(Next, Size),
                                            Constant::getNullValue(I.getType()),
                                            Next),
                       L.getLoopLatch());
      Evolution.forgetValue(&I);
      I.replaceAllUsesWith(Phi);
      I.eraseFromParent();
    }
  }
  return Phis;
}

/// True if \p Made reads a table of a known size.
bool looksUp(const Access &Made, const Loop &L, ScalarEvolution &Evolution) {
  const auto *Base = dyn_cast<SCEVUnknown>(
      Evolution.getPointerBase(Evolution.getSCEV(Made.pointer())));
  if (!isa<LoadInst>(Made.Inst) || !Base ||
      !Evolution.isLoopInvariant(Base, &L))
    return false;
  const auto [Low, High] = extentOf(*Made.Inst, *Base->getValue(), Evolution);
  return std::max(-Low, High) < Boundless;
}

bool unrollIfSubsampled(Loop &L, const PassContext &Context) {
  if (!L.isInnermost() || !mayGrow(L) || isRemainder(L) ||
      hasUnrollTransformation(&L) == TM_ForcedByUser ||
      (hasVectorizeTransformation(&L) & TM_Disable))
    return false;
  auto &Loops = Context.get<LoopAnalysis>();
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  unsigned Period = 1;
  for (const Access &Made : accessesOf(L, Loops))
    if (const unsigned Own = periodOf(Made.pointer(), L, Evolution);
        Own != 0 || !looksUp(Made, L, Evolution))
      Period = std::lcm(Period, Own);
  if (Period < 2 || Period > MaxCycle || hasCalls(L, Context) ||
      sizeOf(L, Context) > MaxSize || !canonicalize(L, Context) ||
      L.getExitingBlock() != L.getLoopLatch())
    return false;

  Context.applied(L, "Subsampled",
                  "unrolled " + Twine(Period) +
                      " times, for a subsampled index");
  unrollByPeriod(L, Period, countCycles(L, Period, Evolution), Context);
  return true;
}

} // namespace

void unrollByPeriod(Loop &L, unsigned Period, ArrayRef<WeakVH> Cycles,
                    const PassContext &Context) {
  auto &Loops = Context.get<LoopAnalysis>();
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  // A remainder loop can only be made in LCSSA form.
  formLCSSARecursively(*L.getOutermostLoop(),
                       Context.get<DominatorTreeAnalysis>(), &Loops,
                       &Evolution);
  UnrollLoopOptions Options{};
  Options.Count = Period;
  Options.Runtime = true;
  Options.AllowExpensiveTripCount = true;
  const LoopUnrollResult Result = UnrollLoop(
      &L, Options, &Loops, &Evolution, &Context.get<DominatorTreeAnalysis>(),
      &Context.get<AssumptionAnalysis>(), &Context.get<TargetIRAnalysis>(),
      nullptr,
      /*PreserveLCSSA=*/true);
  if (Result != LoopUnrollResult::PartiallyUnrolled)
    return;
  for (Value *Each : Cycles)
    if (auto *Phi = dyn_cast_or_null<PHINode>(Each))
      Phi->replaceAllUsesWith(
          Phi->getIncomingValueForBlock(L.getLoopPreheader()));
  // What those decide is now the same in each iteration.
  bool IsHoisted = false;
  for (const Access &Made : accessesOf(L, Loops))
    L.makeLoopInvariant(Made.pointer(), IsHoisted, nullptr, nullptr,
                        &Evolution);
  Evolution.forgetLoop(&L);
}

void unrollSubsampledLoops(const PassContext &Context) {
  bool Changed = false;
  for (Loop *L : Context.get<LoopAnalysis>().getLoopsInPreorder())
    Changed |= unrollIfSubsampled(*L, Context);
  if (!Changed)
    return;
  // The known low bits of the counter now decide the masks and shifts.
  Function &F = Context.function();
  Context.analyses().invalidate(F, PreservedAnalyses::none());
  InstCombinePass().run(F, Context.analyses());
  Context.analyses().invalidate(F, PreservedAnalyses::none());
}

} // namespace cortune::plan
