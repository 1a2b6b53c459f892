#include "plan/transform/Subsampling.h"

#include "analysis/Loops.h"
#include "analysis/Streams.h"
#include "plan/ir/Plan.h"
#include "plan/transform/Cycles.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <numeric>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune::plan {
namespace {

constexpr unsigned MaxPeriod = 4;
/// In instructions, before unrolling.
constexpr unsigned MaxSize = 120;
constexpr unsigned MaxAddressDepth = 6;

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
  // What is left must fill the lanes.
  const unsigned Most = likelyMostTrips(L, Evolution);
  if (Period < 2 || Period > MaxCycle ||
      (Most != 0 && Most < FewestLanes * Period) || hasCalls(L, Context) ||
      sizeOf(L, Context) > MaxSize || !canonicalize(L, Context) ||
      L.getExitingBlock() != L.getLoopLatch())
    return false;

  Context.applied(L, "Subsampled",
                  "unrolled " + Twine(Period) +
                      " times, for a subsampled index");
  unrollByPeriod(L, Period, Context);
  return true;
}

} // namespace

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
