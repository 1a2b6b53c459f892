// cortune-cycles: unrolls a loop by the period of a state that goes round.
//
//   for (x = 0; x < n; x++) {            for (x = 0; x + 8 <= n; x += 8)
//     if (in[x]) byte |= bit;              *out++ = (in[x] ? 128 : 0) | ...;
//     if (!(bit >>= 1))
//       *out++ = byte, byte = 0, bit = 128;
//   }
//
// The state and the tests on it vanish, and every access then moves in equal
// steps. It runs early, as LLVM's jump threading makes two loops of such a one.

#include "analysis/Loops.h"
#include "plan/transform/Subsampling.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/SimplifyQuery.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/LoopRotationUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <numeric>

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr Parameter MaxSize{"max-size", 320, 0, 2000,
                            "Instructions in the largest unrolled loop"};

constexpr unsigned MaxCycle = 8;
constexpr unsigned MaxDepth = 6;

/// The value of \p V in an iteration that \p Phi begins as \p Now; null if more
/// than that decides.
Constant *valueOf(Value *V, const PHINode &Phi, Constant *Now,
                  const DominatorTree &Tree, unsigned Depth = 0) {
  auto *I = dyn_cast<Instruction>(V);
  if (V == &Phi || !I)
    return V == &Phi ? Now : dyn_cast<ConstantInt>(V);
  if (Depth == MaxDepth || !Tree.dominates(Phi.getParent(), I->getParent()))
    return nullptr;
  const auto Of = [&](Value *Part) {
    return valueOf(Part, Phi, Now, Tree, Depth + 1);
  };
  if (auto *Merge = dyn_cast<PHINode>(I)) {
    if (Merge->getParent() == Phi.getParent())
      return nullptr;
    BasicBlock *Fork = Tree[Merge->getParent()]->getIDom()->getBlock();
    auto *Branch = dyn_cast<BranchInst>(Fork->getTerminator());
    Constant *Holds = Branch && Branch->isConditional()
                          ? Of(Branch->getCondition())
                          : nullptr;
    if (!Holds)
      return nullptr;
    const auto Follows = [&](const Use &Way, bool Outcome) {
      return Tree.dominates({Fork, Branch->getSuccessor(Outcome ? 0 : 1)}, Way);
    };
    SmallSetVector<Constant *, 2> Possible;
    for (const Use &Way : Merge->incoming_values())
      if (!Follows(Way, Holds->isNullValue()))
        Possible.insert(Of(Way));
    return Possible.size() == 1 ? Possible.front() : nullptr;
  }
  if (!isa<BinaryOperator, CastInst, ICmpInst, SelectInst>(I))
    return nullptr;
  SmallVector<Constant *, 3> Operands;
  for (Value *Operand : I->operand_values())
    if (!Operands.emplace_back(Of(Operand)))
      return nullptr;
  return dyn_cast_or_null<ConstantInt>(
      ConstantFoldInstOperands(I, Operands, I->getDataLayout()));
}

/// After how many iterations \p Phi is the constant again that it started as,
/// like the mask in `if (!(bit >>= 1)) bit = 0x80`; 0 if that is not known.
unsigned cycleOf(PHINode &Phi, const Loop &L, const DominatorTree &Tree) {
  if (!L.getLoopLatch() || !L.getLoopPredecessor())
    return 0;
  Constant *First = dyn_cast<ConstantInt>(
      Phi.getIncomingValueForBlock(L.getLoopPredecessor()));
  Constant *Now = First;
  for (unsigned Length = 1; Now && Length <= MaxCycle; ++Length) {
    Now =
        valueOf(Phi.getIncomingValueForBlock(L.getLoopLatch()), Phi, Now, Tree);
    if (Now == First)
      return Length;
  }
  return 0;
}

SmallVector<WeakVH> cyclesIn(Loop &L, unsigned &Period,
                             const PassContext &Context) {
  SmallVector<WeakVH> Cycles;
  Period = 1;
  for (PHINode &Phi : L.getHeader()->phis())
    if (const unsigned Length =
            cycleOf(Phi, L, Context.get<DominatorTreeAnalysis>())) {
      Cycles.emplace_back(&Phi);
      Period = std::lcm(Period, Length);
    }
  return Cycles;
}

bool unrollIfCyclic(Loop &L, const PassContext &Context) {
  constexpr unsigned ShortHeader = 8;
  unsigned Period = 1;
  cyclesIn(L, Period, Context);
  if (Period < 2 || Period > MaxCycle || !mayGrow(L) ||
      hasUnrollTransformation(&L) != TM_Unspecified ||
      (hasVectorizeTransformation(&L) & TM_Disable) || !L.getExitingBlock() ||
      !isTransparent(L) || hasCalls(L, Context) ||
      Period * sizeOf(L, Context) > unsigned(Context[MaxSize]))
    return false;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  if (!canonicalize(L, Context))
    return true;
  LoopRotation(
      &L, &Context.get<LoopAnalysis>(), &Context.get<TargetIRAnalysis>(),
      &Context.get<AssumptionAnalysis>(), &Context.get<DominatorTreeAnalysis>(),
      &Evolution, nullptr, Context.function().getDataLayout(),
      /*RotationOnly=*/false, ShortHeader, /*IsUtilMode=*/false);
  const SmallVector<WeakVH> Cycles = cyclesIn(L, Period, Context);
  if (Period < 2 || Period > MaxCycle ||
      L.getExitingBlock() != L.getLoopLatch() || !repeatsOf(L, Context))
    return true;
  Context.applied(L, "Unrolled",
                  "unrolled " + Twine(Period) +
                      " times, the period of its state");
  unrollByPeriod(L, Period, Cycles, Context);
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  return changeInnermostLoops(
      Context, [&](Loop &L) { return unrollIfCyclic(L, Context); });
}

const PassInfo Info("cortune-cycles",
                    "Unrolls a loop by the period of a state that goes round",
                    {&MaxSize}, run);

} // namespace
} // namespace cortune::plan
